"""Prints the table of costs in docs/engines.md.

Where its memory happens to lie makes a whole process faster or slower, so one comparison proves little, however long.
Each trial starts three new processes, one of them traced, and the intervals are over trials.
"""

import argparse
import math
import os
import random
import shutil
import statistics
import tempfile
from pathlib import Path

from support.ggml_models import write_gguf
from support.native import build, linking
from support.onnx_runtime import HERE, make_models_and_driver
from support.tracing import ENGINES_PYTHON, preloaded, succeed
from support.turns import Player

# The shim samples the system every 0.1 s of elapsed time, so shorter turns would get more than their share of that.
TURN_NS = 100e6
FEWEST_ROUNDS = 4


def llama(folder):
    model = write_gguf(folder / "model.gguf", "dense", 576, 1536, 30, quantized=True)  # about SmolLM2-135M
    return [build(folder / "turns", "llama_turns.c", *linking("llama", "llama")), model]


def pytorch(_):
    return [ENGINES_PYTHON, Path(__file__).with_name("pytorch.py"), "serve", "decode"]


def minilm(_):
    return [ENGINES_PYTHON, HERE / "minilm.py", "serve", succeed(ENGINES_PYTHON, HERE / "minilm.py", "path").strip()]


def small_onnx(folder):
    return [make_models_and_driver(folder) / "driver", "serve", "1", folder / "stack.onnx"]


# Each program's workloads: a title, the line that asks for a pass, and the passes of the warm-up.
PROGRAMS = {
    llama: [("llama.cpp, 135 M parameters, a token", "", 5)],
    pytorch: [
        ("PyTorch, GPT-2, a token", "decode", 10),
        ("PyTorch, GPT-2, 128 tokens", "prefill", 2),
        ("PyTorch, ResNet-50, an image", "image", 4),
    ],
    minilm: [("ONNX Runtime, MiniLM, 128 tokens", "", 60)],
    small_onnx: [("ONNX Runtime, six tiny blocks", "", 500)],
}


def time_passes(player, request, count, options):
    def cpu_ns():
        return int(Path(f"/proc/{player.process.pid}/schedstat").read_text().split()[0])

    before = cpu_ns()
    for _ in range(count):
        player.take_turn(request)
    return cpu_ns() - before if options.cpu_time else sum(player.times[-count:])


def trimmed_mean(values):
    """Without the outer fifths, which hold the turns that something else on the machine disturbed."""
    outside = len(values) // 5
    return statistics.mean(sorted(values)[outside : len(values) - outside])


def compare(players, request, warm_up, options):
    """The time of a pass, and the logarithms of two ratios: traced to untraced, and untraced to untraced."""
    traced, plain, control = players
    for player in players:
        os.sched_setaffinity(player.process.pid, options.cores)
        player.ask(request, warm_up)
    for player in players:
        player.listen(warm_up)
    for player in players:
        os.sched_setaffinity(player.process.pid, [max(options.cores)])
    took = time_passes(plain, request, 1, options)
    for player in (traced, control):
        player.take_turn(request)  # a token costs more the later it comes, so all keep step
    count = max(round(TURN_NS / took), 1)
    rounds = [
        {player: math.log(time_passes(player, request, count, options)) for player in random.sample(players, 3)}
        for _ in range(max(round(options.seconds * 1e9 / (3 * count * took)), FEWEST_ROUNDS))
    ]
    return (
        math.exp(statistics.median(one[plain] for one in rounds)) / count,
        trimmed_mean([one[traced] - (one[plain] + one[control]) / 2 for one in rounds]),
        trimmed_mean([one[control] - one[plain] for one in rounds]),
    )


def trial(command, workloads, folder, options):
    shutil.rmtree(folder / "capture", ignore_errors=True)
    common = {"PYTHONDONTWRITEBYTECODE": ""}  # or each process would compile its libraries anew
    variables = [
        preloaded(folder / "capture", common | {"LAYERTRACE_HEAP_SAMPLE": options.heap_sample}),
        common,
        common,
    ]
    started = {index: Player(command, variables[index]) for index in random.sample(range(3), 3)}
    players = [started[index] for index in range(3)]
    results = [compare(players, request, warm_up, options) for _, request, warm_up in workloads]
    for player in players:
        player.process.kill()  # Python takes seconds to exit
        player.process.communicate()
    return results


def with_interval(logarithms):
    """The mean, and half the width of Student's 95% interval for it."""
    freedom = len(logarithms) - 1
    quantile = sum(term / freedom**power for power, term in enumerate([1.96, 2.372, 2.822, 2.556, 1.59]))
    margin = quantile * statistics.stdev(logarithms) / math.sqrt(len(logarithms))
    return f"{math.expm1(statistics.mean(logarithms)):+.1%} ± {margin:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the workloads whose titles hold all of these")
    parser.add_argument("--trials", type=int, default=10, help="at least 3")
    parser.add_argument("--seconds", type=float, default=4, help="of each workload in each trial")
    parser.add_argument("--heap-sample", default="", metavar="SIZE", help="as for layertrace record")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; it misses any time spent waiting")
    options = parser.parse_args(namespace=argparse.Namespace(cores=os.sched_getaffinity(0)))
    if options.trials < 3:
        parser.error("an interval needs at least 3 trials")

    print("| Workload | A pass, untraced | Slowdown | Untraced against untraced |\n|---|---:|---:|---:|")
    for prepare, all_workloads in PROGRAMS.items():
        workloads = [one for one in all_workloads if all(word in one[0] for word in options.words)]
        if not workloads:
            continue
        with tempfile.TemporaryDirectory() as name:
            command = prepare(Path(name))
            trials = [trial(command, workloads, Path(name), options) for _ in range(options.trials)]
        for (title, *_), *results in zip(workloads, *trials, strict=True):
            took, slowdown, control = zip(*results, strict=True)
            cells = [title, f"{statistics.median(took) / 1e6:.3g} ms", with_interval(slowdown), with_interval(control)]
            print(f"| {' | '.join(cells)} |", flush=True)


main()
