"""Comparisons of generated traces, whose noise is seeded, and of programs in what they repeat exactly."""

import csv
import io
import json
import random
import re
import shutil
from pathlib import Path

import pytest

from support.chrome_trace import annotation, call, kernel, write
from support.cuda_double import REPLAY, double_env, needs_double
from support.storage import MIB, evict, has_cold_files, kept_warm, write_file
from support.tracing import INFERENCE, PYTHON, Report, layertrace, preloaded, prose, refusal, succeed, text

BLOCKS = 8


def model(path, seed=0, steps=30, jitter=0.02, host=None, gpu=None, pace=1, lengths=None, extra=None):
    """Steps of eight blocks. `host` and `gpu` give a factor for a step, block and part; without `gpu`, no kernels."""
    dice = random.Random(seed)
    events, now, launches = [], 1000, 0
    for step in range(steps):
        began = now
        mood = pace * dice.uniform(1, 1 + 2 * jitter) * (lengths[step] if lengths else 1)
        for block in range(BLOCKS):
            entered = now
            for part, usual in [("attention", 400), ("mlp", 600)] + [(extra, 300)] * (block == 2 and bool(extra)):
                time = round(usual * mood * dice.gauss(1, jitter) * (host(step, block, part) if host else 1))
                events.append(annotation(part, now + 1, time - 2))
                if gpu:
                    launches += 1
                    busy = round(usual / 2 * dice.gauss(1, jitter / 4) * gpu(step, block, part), 3)
                    events += [call(now + 2, launches), kernel(now + 8, launches, busy, f"{part}_kernel")]
                now += time
            events.append(annotation(f"layer.{block}", entered + 0.5, now - entered - 1))
        events.append(annotation("request", began, now - began))
        now += 50
    return write(events, path)


def times(factor, block=None, part=None):
    return lambda _, b, p: factor if block in (None, b) and part in (None, p) else 1


class Diff(Report):
    def __init__(self, *arguments):
        dict.__init__(self, json.loads(text("diff", "--format", "json", *arguments)))
        self.verdict, self.message = (self["diff_summary"][0][column] for column in ("verdict", "message"))

    def figure(self, name):
        return self.row("diff_figures", figure=name)

    def causes(self, table="diff_layers"):
        return {row.get("path") or row["name"]: row["verdict"] for row in self.rows(table, cause=True)}


def gate(base, new, condition, status):
    return layertrace("diff", base, new, "--fail-on", condition, status=status).stderr.decode()


def record(capture, *command, env=None):
    succeed(*command, env=preloaded(capture, env))
    return capture


@pytest.fixture
def base():
    return model("base.json")


@pytest.fixture
def gpu_base():
    return model("base.json", gpu=times(1))


@pytest.mark.parametrize("jitter", [0.01, 0.1])
def test_two_runs_of_one_program_show_no_change(jitter):
    runs = [model(f"{seed}.json", seed, jitter=jitter, gpu=times(1)) for seed in range(5)]
    for other in runs[1:]:
        assert text("diff", runs[0], other, "--fail-on", "worse,any_layer,any_kernel").startswith("No change.\n")


@pytest.mark.parametrize("pace", [1, 0.85, 1.2])
def test_a_block_made_a_tenth_slower_is_named_whatever_the_machine_does(base, pace):
    diff = Diff(base, model("new.json", 1, host=times(1.1, block=3), pace=pace))
    assert diff.causes() == {"request/layer.3": "worse"}
    assert diff.verdict == "worse"
    assert diff.message.startswith("Worse: layer request/layer.3 takes")
    row = diff["diff_layers"][0]
    assert row["net_change"] == pytest.approx(0.1, abs=0.015)
    assert row["new_ns"] / row["base_ns"] - 1 == pytest.approx(row["change"]) == pytest.approx(1.1 * pace - 1, abs=0.03)
    assert row["gain"] == -row["change"]


def test_the_innermost_layer_that_explains_it_is_named(base):
    faster = model("new.json", 1, host=times(0.8, block=6, part="mlp"))
    diff = Diff(base, faster)
    assert (diff.verdict, diff.causes()) == ("better", {"request/layer.6/mlp": "better"})
    assert diff.row("diff_layers", path="request/layer.6")["verdict"] == "better"
    assert Diff(faster, base).causes() == {"request/layer.6/mlp": "worse"}


def test_a_change_agrees_with_the_figures_beside_it():
    """Stalls lift the base run's median, and leave its lower quartile."""
    stalled = model("base.json", host=lambda step, block, _: 1.3 if block == 3 and step % 5 < 3 else 1)
    new = model("new.json", 1, host=times(2, block=3), pace=1.1)
    said = Diff(stalled, new).row("diff_conclusions", subject="layer")["message"]
    net, others, before, after, *medians = map(float, re.findall(r"([\d.]+)(?:%| ms)", said))
    assert (1 + net / 100) * (1 + others / 100) == pytest.approx(after / before, rel=0.01)
    assert medians == pytest.approx([1.3, 2.25], rel=0.03)
    assert "net gain, which is judged, is of lower quartiles" in prose("diff", stalled, new)


def test_a_neighbour_that_suffers_a_little_does_not_move_the_blame(base):
    def factor(_, block, part):
        return {"attention": 3, "mlp": 1.1}[part] if block == 4 else 1

    diff = Diff(base, model("new.json", 1, host=factor))
    assert diff.causes() == {"request/layer.4/attention": "worse"}
    assert diff.row("diff_layers", path="request/layer.4/mlp")["verdict"] == "worse"


def test_half_of_the_layers_are_not_taken_for_the_machine(base):
    diff = Diff(base, model("new.json", 1, host=times(1.2, part="mlp")))
    assert diff.causes() == {f"request/layer.{block}/mlp": "worse" for block in range(BLOCKS)}
    assert diff.figure("step_p50_ns")["verdict"] == "worse"


def test_a_whole_run_may_drift_so_far_and_no_further(base):
    drifted = Diff(base, model("drifted.json", 1, pace=1.15))
    assert (drifted.verdict, drifted.causes()) == ("drift", {})
    assert drifted["diff_steps"][0]["pace"] == pytest.approx(0.15, abs=0.02)
    assert "may be the machine" in gate(base, "drifted.json", "step_p50_ns>5%", 1)
    gate(base, "drifted.json", "step_p50_ns,any_layer>5%,worse", 0)
    doubled = Diff(base, model("doubled.json", 1, pace=2.2))
    assert (doubled.verdict, doubled.causes()) == ("worse", {"request": "worse"})


def test_stalls_in_some_steps_are_no_change_of_a_layer(base):
    stalled = model("new.json", 1, host=lambda step, block, _: 2 if block == 3 and step % 5 < 3 else 1)
    assert Diff(base, stalled).causes() == {}


def test_steps_of_many_sizes_are_compared_in_pairs():
    lengths = [1 + step * 7 % 30 / 5 for step in range(30)]
    runs = [model(f"{pace}.json", seed, lengths=lengths, pace=pace) for seed, pace in enumerate([1, 1.1])]
    assert "holds" in gate(*runs, "step_p50_ns>5%", 1)
    shuffled = model("shuffled.json", 2, lengths=lengths[::-1], pace=1.1)
    assert "within noise" in gate(runs[0], shuffled, "step_p50_ns>5%", 0)


def test_a_large_difference_within_larger_noise_is_not_called_the_same():
    lengths = [1, 9, 2, 6, 1, 8]
    diff = Diff(model("a.json", steps=6, lengths=lengths), model("b.json", steps=6, lengths=lengths[::-1], pace=1.5))
    assert (diff.verdict, diff.figure("step_p50_ns")["verdict"]) == ("unknown", "unknown")
    assert "vary too much" in diff.message


def test_a_long_run_is_sampled_from_end_to_end():
    late = model("new.json", 1, steps=300, host=lambda step, block, _: 1.2 if block == 1 and step >= 20 else 1)
    diff = Diff(model("base.json", steps=200), late)
    assert diff.causes() == {"request/layer.1": "worse"}
    assert "different_lengths" in diff.codes()


def test_a_slower_kernel_is_named_before_its_layers(gpu_base):
    new = model("new.json", 1, gpu=times(1.1, part="attention"))
    diff = Diff(gpu_base, new)
    assert diff.causes("diff_kernels") == {"attention_kernel": "worse"}
    assert "kernel attention_kernel" in diff.message
    assert "attention_kernel" in gate(gpu_base, new, "any_kernel>5%", 1)
    gate(gpu_base, new, "any_kernel>15%", 0)


def test_one_blocks_kernels_are_told_from_its_host_time(gpu_base):
    diff = Diff(gpu_base, model("new.json", 1, gpu=times(1.1, block=4)))
    assert [(row["path"], row["clock"]) for row in diff.rows("diff_layers", cause=True)] == [("request/layer.4", "gpu")]


def test_what_only_one_run_has_is_added_or_removed(gpu_base):
    new = model("new.json", 1, gpu=times(1), extra="adapter")
    diff = Diff(gpu_base, new)
    assert (diff.verdict, diff.causes()) == ("worse", {"request/layer.2/adapter": "added"})
    added = diff.row("diff_kernels", name="adapter_kernel")
    assert (added["verdict"], added["base_ns"], added["gain"]) == ("added", None, None)
    assert Diff(new, gpu_base).causes("diff_kernels") == {"adapter_kernel": "removed"}


def test_one_sample_cannot_tell_noise_from_change():
    one = model("one.json", steps=1, jitter=0)
    other = model("other.json", steps=1, jitter=0, host=times(1.1, block=3))
    diff = Diff(one, other)
    assert diff.verdict == "unknown"
    assert diff.message.startswith("Noise cannot be told from change")
    assert "request/layer.3 takes 10.0% longer" in diff.message
    assert {row["noise"] for row in diff["diff_layers"]} == {None}
    for condition in ("worse", "any_layer>5%"):
        assert "cannot be decided" in gate(one, other, condition, 2)
    assert Diff(one, one).verdict == "same"


def test_limits_are_on_how_much_worse_a_figure_got():
    base, new = model("base.json", jitter=0), model("new.json", jitter=0, host=times(1.8, block=0))
    assert "8.00 ms to 8.80 ms, +10.0%" in gate(base, new, "step_p50_ns>5%", 1)
    for condition, status in {">10%": 0, ">=10%": 1, ">700us": 1, ">1ms": 0, "": 1}.items():
        gate(base, new, f"step_p50_ns{condition}", status)
    gate(new, base, "step_p50_ns>5%,worse", 0)
    assert "layer request/layer.0 takes" in gate(base, new, "any_layer>5%", 1)


def test_a_figure_that_was_not_recorded_never_passes(base):
    assert "neither run has host_peak_bytes" in gate(base, base, "step_p50_ns>5%,host_peak_bytes>5%", 2)
    assert "the new run has no step_kernel_ns" in gate(model("gpu.json", gpu=times(1)), base, "step_kernel_ns>5%", 2)
    assert "no kernel" in gate(base, base, "any_kernel>5%", 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a b --fail-on step_time>5%", "knows no 'step_time'; it takes step_p50_ns, step_mean_ns"),
        ("a b --fail-on step_p50_ns>5", "such as 5% or 2ms"),
        ("a b --fail-on host_peak_bytes>5ms", "such as 5% or 4MiB"),
        ("a b --fail-on decode_tokens_per_s<5%", "how much worse"),
        ("a b --fail-on worse>1%", "takes no limit"),
        ("a b --table layers", "diff_layers"),
        ("a", "new is required"),
        ("a b c", "not expected: c"),
        ("missing b", "missing"),
    ],
)
def test_bad_usage_is_named(arguments, message):
    assert message in refusal("diff", *arguments.split())


def test_formats_agree(base):
    new = model("new.json", 1, host=times(1.1, block=3))
    diff = Diff(base, new)
    rows = csv.DictReader(io.StringIO(text("diff", base, new, "--format", "csv", "--table", "diff_layers")))
    assert [(row["path"], int(row["new_ns"])) for row in rows] == [
        (r["path"], r["new_ns"]) for r in diff["diff_layers"]
    ]
    assert diff.message in text("diff", base, new, "--format", "markdown")
    assert text("diff", base, new).startswith(diff.message)
    durations = sorted(step["duration_ns"] for step in Report(new)["steps"])
    assert diff.figure("step_p50_ns")["new"] == durations[14]


def test_a_vast_rise_is_shown_as_a_factor():
    shown = prose("diff", model("base.json", jitter=0), model("new.json", jitter=0, pace=25))
    assert "step_p50_ns 8.00 ms 200 ms 25.0x" in shown


def test_a_window_applies_to_both_runs(base):
    new = model("new.json", 1, host=lambda step, block, _: 1.3 if block == 3 and step >= 15 else 1)
    assert Diff(base, new, "--to", "110ms").causes() == {}
    assert Diff(base, new, "--from", "140ms").causes() == {"request/layer.3": "worse"}


@needs_double
def test_a_capture_is_compared_with_a_trace(gpu_base):
    """The replay has no ranges, so its steps are inferred."""

    def replayed(trace):
        return record(f"{trace}.capture", REPLAY, trace, env=double_env(truth=None))

    base = model("marked.json", gpu=times(1), extra="adapter")
    new = replayed(model("new.json", 1, gpu=times(1.2, part="attention"), extra="adapter"))
    diff = Diff(base, new, "--step-at", "adapter_kernel")
    assert {"different_recorders", "no_common_layers"} <= diff.codes()
    assert diff.row("diff_kernels", name="attention_kernel")["net_change"] == pytest.approx(0.2, abs=0.01)
    assert diff.row("diff_kernels", name="mlp_kernel")["verdict"] == "same"

    # With nothing but like blocks in a step, inference takes each for a step.
    alike = replayed(gpu_base)
    diff = Diff(gpu_base, alike)
    assert (diff.verdict, diff.figure("kernel_ns")["change"]) == ("unknown", 0)
    assert "different_steps" in diff.codes()
    assert "cannot be decided" in gate(alike, gpu_base, "step_p50_ns>5%", 2)


def test_memory_and_files_are_matched_and_named():
    def reading(capture, size):
        Path("data").write_bytes(bytes(size))
        return record(capture, PYTHON, "-S", "-c", "open('data', 'rb').read()")

    small, large = reading("small", 4 << 20), reading("large", 16 << 20)
    diff = Diff(small, large)
    file = diff.row("diff_files", path=str(Path("data").resolve()), figure="read_bytes")
    assert (file["base"], file["new"], file["gain"], file["verdict"]) == (4 << 20, 16 << 20, -3, "worse")
    speed = diff.row("diff_files", path=file["path"], figure="read_bytes_per_s")
    assert (speed["verdict"], speed["gain"]) == ("unknown", speed["change"])
    assert file["path"] in diff.row("diff_conclusions", name="read_bytes")["message"]
    held = diff.rows("diff_memory", figure="peak_bytes")[0]
    assert (held["new_bytes"] - held["base_bytes"], held["verdict"]) == (12 << 20, "worse")
    gate(small, large, "host_peak_bytes>8MiB", 1)
    gate(small, large, "host_peak_bytes>16MiB", 0)


def test_a_cold_page_cache_is_said_and_is_no_regression():
    if not has_cold_files("."):
        pytest.skip("files here are never cold")
    data = evict(write_file("data", 4 * MIB)).resolve()
    record("cold", "wc", "-l", data)
    with kept_warm(data):
        record("warm", "wc", "-l", data)
        record("again", "wc", "-l", data)
    diff = Diff("warm", "cold")
    assert "page cache differs" in diff.message
    assert f"{data} it was warm in the base run, and cold in the new one" in diff.message
    said = diff.row("diff_conclusions", name="storage_bytes")
    assert said["verdict"] == "unknown" and "came 0 B, and then 4.00 MiB" in said["message"]
    assert "page cache" not in Diff("warm", "again").message


def test_a_mapped_load_is_compared_with_a_read():
    data = write_file("data", 4 * MIB).resolve()
    mapping = "m = mmap.mmap(f.fileno(), 0, mmap.MAP_PRIVATE | {}, mmap.PROT_READ); m[::4096]"
    ways = {"read": "f.read()", "populated": mapping.format("mmap.MAP_POPULATE"), "faulted": mapping.format(0)}
    for capture, code in ways.items():
        record(capture, PYTHON, "-S", "-c", f"import mmap; f = open('data', 'rb'); {code}")
    diff = Diff("populated", "read")
    total, reads = diff.figure("read_and_load_ns"), diff.figure("read_ns")
    assert total["base"] == reads["base"] + Report("populated").file(data)["load_ns"]
    assert total["new"] == reads["new"]
    said = diff.row("diff_conclusions", name="read_and_load_ns")["message"]
    assert re.search(r"data went from [\d.]+ \w+ \(mapped.*\) to [\d.]+ \w+ \(read", said)
    diff = Diff("faulted", "read")
    assert diff.figure("read_and_load_ns")["base"] is None
    assert "from at most" in diff.row("diff_conclusions", name="read_and_load_ns")["message"]


def test_a_leak_is_matched_across_binaries_and_damage_is_told():
    succeed(INFERENCE, "--make-weights", "weights")
    record("base", INFERENCE, "weights", "12")
    record("new", shutil.copy(INFERENCE, "./renamed"), "weights", "12")
    leak = Diff("base", "new").row("diff_memory", figure="leak_bytes_per_step")
    assert (leak["base_bytes"], leak["new_bytes"], leak["verdict"]) == (1024, 1024, "same")
    assert gate("base", "new", "leak_bytes_per_step,unreliable", 0) == ""

    (stream,) = Path("new").glob("*.ltstream")
    stream.write_bytes(stream.read_bytes()[:-20])
    assert "the new run is incomplete" in gate("base", "new", "read_bytes>50%", 0)
    assert "unreliable holds" in gate("base", "new", "unreliable", 1)
    assert "INCOMPLETE" in text("diff", "base", "new")
