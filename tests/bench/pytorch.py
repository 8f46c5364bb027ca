"""pytorch.py [SECONDS]: prints the table in docs/pytorch.md, of block times beside torch.profiler's."""

import functools
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from support.tracing import ENGINES_PYTHON, Report, preloaded
from support.turns import Player, play

WORKLOADS = {"decode": "GPT-2, a token", "prefill": "GPT-2, 128 tokens", "image": "ResNet-50, an image"}


def load(workload):
    """Returns a function that makes one pass, and the blocks by name."""
    import torch
    import transformers

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    if workload == "image":
        model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
        inputs = {"pixel_values": torch.randn(1, 3, 224, 224)}
    else:
        model = transformers.AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
        inputs = {"input_ids": torch.randint(1000, (1, 128 if workload == "prefill" else 1))}
    kinds = ("GPT2Block", "ResNetBottleNeckLayer")
    blocks = {name: module for name, module in model.named_modules() if type(module).__name__ in kinds}

    def one_pass():
        output = model(**inputs)
        if workload == "decode":
            is_full = output.past_key_values.get_seq_length() == 256
            inputs["past_key_values"] = None if is_full else output.past_key_values

    return one_pass, blocks


def profiled(one_pass, blocks):
    """The time of each block in a pass, by torch.profiler."""
    from torch.profiler import ProfilerActivity, profile, record_function

    for name, block in blocks.items():
        block.forward = record_function(name)(block.forward)

    def measure():
        with profile(activities=[ProfilerActivity.CPU]) as profiler:
            one_pass()
        return {event.name: event.cpu_time_total * 1e3 for event in profiler.events() if event.name in blocks}

    return measure


def serve(workload, use_profiler=False):
    """A line of input may name another workload."""

    @functools.cache
    def prepared(name):
        one_pass, blocks = load(name)
        return profiled(one_pass, blocks) if use_profiler else one_pass

    for line in sys.stdin:
        measure = prepared(line.strip() or workload)
        start = time.perf_counter_ns()
        times = measure()
        print("took", time.perf_counter_ns() - start, json.dumps(times), flush=True)


def disagreement(capture, passes):
    """Of the blocks' median times: the typical difference and the largest."""
    ours = {row["path"].partition("/")[2]: row["p50_ns"] for row in Report(capture, "--table", "layers")["layers"]}
    errors = [ours[name] / statistics.median_low(one[name] for one in passes) - 1 for name in passes[0]]
    return f"{statistics.median(errors):+.1%}, at worst {max(errors, key=abs):+.1%}"


def main(seconds):
    print("| Pass | In the same passes | In separate processes |\n|---|---:|---:|")
    for workload, title in WORKLOADS.items():
        with tempfile.TemporaryDirectory() as name:
            command, folder = [ENGINES_PYTHON, __file__, "serve", workload], Path(name)
            both, theirs = Player([*command, "profile"], preloaded(folder / "both")), Player([*command, "profile"])
            play([both, theirs, Player(command, preloaded(folder / "ours"))], 1, seconds)
            cells = [disagreement(folder / "both", both.details), disagreement(folder / "ours", theirs.details)]
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        serve(*sys.argv[2:])
    else:
        main(float(sys.argv[1]) if sys.argv[1:] else 60)
