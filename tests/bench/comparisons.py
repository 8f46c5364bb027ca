"""comparisons.py [RUNS]: prints docs/diff.md's table of what `diff` says of GPT-2 with one block slowed or none."""

import collections
import itertools
import json
import sys
import tempfile
import time

from pytorch import load

from support.tracing import ENGINES_PYTHON, preloaded, succeed, text

TOKENS = 100


def generate(slow_block):
    one_pass, blocks = load("decode")
    if slow_block:
        forward = blocks[slow_block].forward

        def slower(*arguments, **options):
            began = time.perf_counter()
            result = forward(*arguments, **options)
            end = began + (time.perf_counter() - began) * 1.1
            while time.perf_counter() < end:
                pass
            return result

        blocks[slow_block].forward = slower
    for _ in range(TOKENS):
        one_pass()


def record(capture, slow_block=""):
    succeed(ENGINES_PYTHON, __file__, "generate", slow_block, env=preloaded(capture))
    return capture


def outcome(base, new, slow_block=None):
    tables = json.loads(text("diff", base, new, "--format", "json"))
    causes = [row for row in tables["diff_layers"] if row["cause"] and row["verdict"] != "unknown"]
    named = [row["path"].split("/")[-1] for row in causes]
    if not named:
        return tables["diff_summary"][0]["verdict"]
    if slow_block not in named:
        return "a wrong layer"
    return "that block alone" if len(named) == 1 else "that block and another"


def print_row(title, outcomes):
    counts = ", ".join(f"{count} {name}" for name, count in collections.Counter(outcomes).most_common())
    print(f"| {title} | {len(outcomes)} | {counts} |", flush=True)


if sys.argv[1:2] == ["generate"]:
    generate(sys.argv[2])
else:
    with tempfile.TemporaryDirectory() as folder:
        plain, slowed = [], []
        for number in range(int(sys.argv[1]) if sys.argv[1:] else 5):
            block = f"transformer.h.{(2 * number + 1) % 12}"
            plain.append(record(f"{folder}/plain{number}"))
            slowed.append((record(f"{folder}/slow{number}", block), block))
        print("| The new run | Pairs | What is said |\n|---|---:|---|")
        print_row("Is unchanged", [outcome(*pair) for pair in itertools.combinations(plain, 2)])
        print_row("Has one block 10% slower", [outcome(base, *new) for base in plain for new in slowed])
