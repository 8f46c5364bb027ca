"""tools/gpu-check's own logic, on the test double. No figure here is a GPU's."""

import copy
import gzip
import json
import os
import shutil
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

from gpu_check import bundle, kineto, results
from gpu_check.bench import Bench, Run
from gpu_check.checks import cuptis, memory, pytorch
from gpu_check.compiler import Compiler
from gpu_check.machine import Machine
from gpu_check.outcome import CannotRun, Outcome
from gpu_check.plan import CHECKS, Check
from gpu_check.report import Report as Tables
from gpu_check.runner import run_checks
from support.cuda_double import DOUBLE, REPLAY, TRACES, double_env, needs_double, needs_traces
from support.hazards import compile_c
from support.tracing import BUILD, PYTHON, ROOT, Report, run, succeed, trace

pytestmark = needs_double
TOOLKIT = Path("/usr/local/cuda")
needs_nvcc = pytest.mark.skipif(not (TOOLKIT / "bin/nvcc").exists(), reason="there is no nvcc")
needs_cublas = pytest.mark.skipif(not (TOOLKIT / "lib64/libcublasLt.so.13").exists(), reason="there is no cuBLAS")

# Each product is one kernel. NVIDIA's own cuBLASLt serves the descriptors.
CUBLAS_STAND_IN = """
#include <cuda.h>
static CUstream stream;
static int multiply() {
  CUmodule module;
  CUfunction kernel;
  return cuModuleLoadData(&module, "") || cuModuleGetFunction(&kernel, module, "product") ||
         cuLaunchKernel(kernel, 500, 1, 1, 32, 1, 1, 0, stream, 0, 0);
}
int cublasCreate_v2() { return 0; }
int cublasDestroy_v2() { return 0; }
int cublasLtCreate() { return 0; }
int cublasSetStream_v2(void* handle, CUstream chosen) { return stream = chosen, 0; }
int cublasSgemm_v2() { return multiply(); }
int cublasGemmEx() { return multiply(); }
int cublasSgemmStridedBatched() { return multiply(); }
int cublasLtMatmul() { return multiply(); }
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The bundle, from its archive and away from the repository."""
    made, elsewhere = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("elsewhere")
    succeed(ROOT / "tools/gpu-check", "--bundle", made / "bundle")
    subprocess.run(["tar", "-xf", made / "bundle.tar.gz", "-C", elsewhere], check=True)
    shutil.rmtree(made)
    return elsewhere / "gpu-check"


def on_double(unpacked, *options, status, double=DOUBLE, **settings):
    environment = double_env(truth=None, OUT="out", **settings) | {"LD_LIBRARY_PATH": ""}
    done = run(unpacked / "gpu-check", "--double", double, *options, env=environment)
    assert done.returncode == status, done.stdout.decode() + done.stderr.decode()
    assert b"NOT A GPU" in done.stdout
    return saved()


def saved():
    found = json.loads(Path("out/results.json").read_text())
    return found | {"checks": {check["name"]: check for check in found["checks"]}}


def statuses(found):
    return {name: check["status"] for name, check in found["checks"].items()}


def differing(check):
    return {comparison["subject"] for comparison in check["comparisons"] if not comparison["holds"]}


@needs_nvcc
def test_a_whole_run_passes_answers_and_leaves_fixtures(unpacked):
    found = on_double(unpacked, status=0)
    skipped = {name for name, status in statuses(found).items() if status == "skipped"}
    assert skipped == {"cublas", "cudnn", "nccl", "graph_memory"} | {c.name for c in CHECKS if "pytorch" in c.name}

    answers = found["answers"]
    assert answers["injection"]["copies of the shim in the process"] == 1
    assert answers["nested_records"]["driver records with a runtime record's id"] == 0
    assert answers["launch_id"]["legacy stream"]["runtime record 211"] == 71
    assert answers["graph_nodes"]["whose id leads back to a captured launch"] == 45
    assert answers["memory_records"]["pool"]["MEMORY2"] and not answers["memory_records"]["virtual"]["MEMORY2"]
    assert answers["exit_flush"]["exit_while_running"]["untimed"] > 0
    assert answers["overhead"]["launch-bound loop"]["ratios"]["full"] > 1
    assert any("injection" in question for question in found["open"])  # the double settles nothing

    assert sorted(os.listdir("out")) == ["evidence.tar", "fixtures.tar", "results.json", "summary.txt"]
    assert found["source"].startswith("NOT A GPU") and Path("out/summary.txt").read_text().startswith("NOT A GPU")
    subprocess.run(["tar", "-xf", "out/fixtures.tar"], check=True)
    expected = json.loads(Path("not-a-gpu-fixtures/layers_static.expected.json").read_text())
    kernels = Report("not-a-gpu-fixtures/layers_static.ltcap")["kernels"]
    assert sum(row["calls"] for row in kernels) == expected["known"]["launches"] and "NOT A GPU" in expected["source"]
    assert b"\nnode " in gzip.decompress(Path("not-a-gpu-fixtures/graphs.dump.cupti.txt.gz").read_bytes())


@needs_nvcc
def test_lost_records_fail_their_checks_and_nested_ones_are_observed(unpacked):
    only = ["driver", "static_runtime", "raw_calls", "graphs"]
    found = on_double(unpacked, "--only", *only, status=1, faults="drops,nested_driver")
    assert list(statuses(found).values()) == ["failed", "failed", "observed", "failed"]
    assert {"kernels", "layers_static: diagnostics"} <= differing(found["checks"]["static_runtime"])
    assert any(subject.endswith("kernels and replays") for subject in differing(found["checks"]["graphs"]))
    assert found["answers"]["nested_records"]["driver records with a runtime record's id"] > 71


@needs_nvcc
def test_a_shim_that_does_not_trace_is_not_called_cheap_or_leak_free(unpacked):
    found = on_double(unpacked, "--only", "memory", "overhead", status=1, faults="subscribe_fails")
    assert {"plain: leaks", "device memory"} <= differing(found["checks"]["memory"])
    assert "no GPU times" in found["checks"]["overhead"]["reason"] and "overhead" not in found["answers"]


@needs_nvcc
@needs_cublas
def test_products_are_compared_by_shape_and_time(unpacked):
    double = Path(shutil.copytree(DOUBLE, "double", symlinks=True))
    (double / "libcublasLt.so.13").symlink_to(TOOLKIT / "lib64/libcublasLt.so.13")
    options = ["-shared", "-fPIC", "-Wl,-soname,libcublas.so.13", f"-I{TOOLKIT}/include", f"-L{double}", "-lcuda"]
    compile_c(double / "libcublas.so.13", CUBLAS_STAND_IN, *options)
    # The faults strike one of the last form's timed kernels.
    found = on_double(unpacked, "--only", "cublas", status=1, double=double, faults="zero_times", fault_at=94)
    assert differing(found["checks"]["cublas"]) == {"gemms: diagnostics", "cublasLtMatmul: time"}


@needs_nvcc
@needs_cublas
def test_programs_link_against_nvidias_own_libraries(tmp_path):
    machine = Machine(DOUBLE)
    machine.double = None
    compiler = Compiler(machine, tmp_path, tmp_path / "bin")
    compiler.start(["layers_shared", "gemms"])
    for name, is_shared in (("layers_shared", True), ("gemms", False)):
        needed = run("ldd", compiler.program(name), env={"LD_LIBRARY_PATH": ""}).stdout.decode()
        assert ("libcudart" in needed) == is_shared and "not found" not in needed


def test_the_bundle_needs_only_bash_and_python(unpacked):
    Path("bin").mkdir()
    Path("bin/bash").symlink_to(shutil.which("bash"))
    Path("bin/python3").symlink_to(PYTHON)
    command = [unpacked / "gpu-check", "--double", DOUBLE, "-o", "out", "--only", "driver", "graphs"]
    subprocess.run(command, env={"PATH": str(Path("bin").resolve())}, check=True)
    assert statuses(saved()) == {"driver": "passed", "graphs": "skipped"}

    carried = bundle.Bundle(unpacked)
    loaded = run(carried.loader, "--list", *carried.analyzer_command[1:]).stdout.decode()
    assert "libdw" in loaded and all(str(unpacked) in line for line in loaded.splitlines() if "=>" in line)
    with tarfile.open("out/evidence.tar") as evidence:
        log = gzip.decompress(evidence.extractfile("not-a-gpu-evidence/driver.log.gz").read())
    assert b"LD_PRELOAD" in log and b"lib/analyzer" not in log


@pytest.mark.parametrize(("devices", "reason"), [(0, "sees no device"), (1, "is the test double")])
def test_with_no_gpu_it_says_so_and_writes_nothing(devices, reason):
    done = run(ROOT / "tools/gpu-check", env=double_env(devices=devices, truth=None, OUT=""))
    assert done.returncode == 2 and done.stderr.startswith(b"gpu-check: no GPU: ") and reason in done.stderr.decode()
    assert os.listdir() == []


def test_an_old_glibc_and_a_large_bundle_are_refused(unpacked, monkeypatch):
    monkeypatch.setattr(bundle, "glibc_version", lambda: "2.9")
    with pytest.raises(CannotRun, match=r"glibc, 2\.9, is too old"):
        bundle.Bundle(unpacked).verify()
    monkeypatch.setattr(bundle, "LARGEST_BYTES", 1_000_000)
    with pytest.raises(CannotRun, match="must stay under"):
        bundle.make(BUILD, Path("bundle"))


@pytest.fixture
def run_own_checks(unpacked, tmp_path):
    def run_them(*checks, budget_s=60):
        machine = Machine(DOUBLE)
        kept = results.Results(Path("out"), machine.describe(), [check.name for check in checks])
        run_checks(Bench(machine, bundle.Bundle(unpacked), kept, tmp_path), checks, time.monotonic() + budget_s)
        return saved()

    handlers = {number: signal.getsignal(number) for number in (signal.SIGALRM, signal.SIGTERM, signal.SIGHUP)}
    yield run_them
    for number, handler in handlers.items():
        signal.signal(number, handler)


def test_no_crash_or_hang_stops_the_next_check_and_each_is_saved_first(run_own_checks):
    def read_what_is_saved(bench):
        bench.outcome.equal("saved", list(statuses(saved()).values()), ["failed"] * 4 + ["running"])

    found = run_own_checks(
        Check("raises", lambda bench: 1 / 0, 10),
        Check("crashes", lambda bench: bench.compare("crash", ["sh", "-c", '[ -z "$LD_PRELOAD" ] || kill -11 $$']), 10),
        Check("program_hangs", lambda bench: bench.untraced("hang", ["sleep", "60"]).known["absent"], 2),
        Check("check_hangs", lambda bench: time.sleep(60), 2),
        Check("last", read_what_is_saved, 10),
    )
    checks = found["checks"]
    assert checks["last"]["status"] == "passed" and not found["succeeded"]
    assert "ZeroDivisionError" in checks["raises"]["reason"] and "outlasted" in checks["check_hangs"]["reason"]
    assert "crash: ending" in differing(checks["crashes"]) and checks["program_hangs"]["seconds"] < 2
    with tarfile.open("out/evidence.tar") as evidence:
        assert "not-a-gpu-evidence/crash.ltcap" in evidence.getnames()


def test_later_checks_get_a_working_cupti_if_the_shim_finds_none(run_own_checks):
    def check_with_no_cupti(bench):
        bench.shim_variables["LAYERTRACE_CUPTI"] = "/nowhere"
        cuptis.check_driver(bench)

    def check_later(bench):
        bench.outcome.equal("kernels", bench.compare("later", cuptis.DRIVER_CALLS).report.kernels, 20)

    found = run_own_checks(Check("driver", check_with_no_cupti, 30), Check("later", check_later, 30))
    assert statuses(found) == {"driver": "failed", "later": "passed"} and found["setting"]["forced_cupti"]


def test_a_check_that_there_was_no_time_for_is_no_success(run_own_checks):
    found = run_own_checks(Check("late", lambda bench: None, 10), budget_s=0)
    assert statuses(found) == {"late": "not_run"} and not found["succeeded"]


def test_an_archive_stays_within_its_size():
    archive = results.Archive(Path("kept.tar"), "kept", 50_000)
    assert [archive.add({f"{index}": bytes(15_000)}) for index in range(3)] == [True, True, False]
    archive.write()
    assert 30_000 < Path("kept.tar").stat().st_size <= 50_000


def test_the_first_capture_too_large_for_an_archive_is_kept_in_parts():
    kept, capture = results.Results(Path("out"), {"gpu": {"is_double": True}}, []), os.urandom(20_000_000)
    for name in ("first", "second"):
        kept.keep_capture({f"{name}.ltcap": capture, f"{name}.expected.json": b"{}"}, as_fixture=True)
    parts = [path.read_bytes() for path in sorted(Path("out").glob("not-a-gpu-large-first.ltcap.part*"))]
    assert len(parts) == 2 and b"".join(parts) == capture and kept.left_out == ["second.ltcap"]


def differences(compare, *arguments):
    outcome = Outcome("")
    compare(outcome, *arguments)
    return {difference.subject for difference in outcome.differences}


@needs_traces
def test_a_real_kineto_trace_agrees_with_its_replay_until_it_is_changed():
    path = TRACES / "h100-bert-small.json.gz"
    report = Tables(trace(REPLAY, path, env=double_env(truth=None)))
    profile = kineto.Trace(json.loads(gzip.decompress(path.read_bytes())))
    assert differences(kineto.compare_kernels, report, profile) == set()
    profile.kernels[0]["dur"] += 100
    profile.kernels[1]["args"]["grid"][0] += 1
    assert differences(kineto.compare_kernels, report, profile) == {
        "kernel time",
        "our calls less the profiler's, by shape and name",
    }


def test_a_layers_kernels_are_those_that_the_profiler_saw_launched_in_it():
    def event(category, start, duration, name="", **arguments):
        return {"ph": "X", "cat": category, "name": name, "tid": 1, "ts": start, "dur": duration, "args": arguments}

    events = [event("user_annotation", start, 10, "layer.0") for start in (0, 100)]
    events.append(event("user_annotation", 90, 50, "step"))
    for launch in (5, 101, 105, 120):  # in the warm-up, twice in the layer, and after it
        events += [event("cuda_runtime", launch, 1, correlation=launch), event("kernel", 900, 7, correlation=launch)]
    profile = kineto.Trace({"traceEvents": events})
    for kernels, wrong in ((2, 0), (3, 2)):
        report = Tables({"layers": [{"path": "step/layer.0", "kernels": kernels, "kernel_ns": 7000 * kernels}]})
        assert len(differences(kineto.compare_layer, report, profile, "step/layer.0")) == wrong


def test_pytorchs_tensors_are_compared_with_its_allocator():
    known = {"steps": 1, "max_memory_allocated": 4096, "leaked_bytes_per_step": 512, "linear_flops_per_layer": 30}
    right = {
        "steps": [{"name": "step"}],
        "memory": [{"space": "tensor", "peak_bytes": 4096}],
        "leaks": [{"space": "tensor", "kind": "growing", "bytes_per_step": 512}],
        "layers": [{"path": "step/layer.1/mlp", "flops": 20}],
    }
    wrong = copy.deepcopy(right) | {"memory": []}
    wrong["leaks"][0]["space"] = "device"
    found = [differences(pytorch.compare_with_program, Run(None, None, known, Tables(each))) for each in (right, wrong)]
    assert found == [set(), {"peak of tensors", "growing memory on the GPU"}]


def test_a_host_leak_inside_cupti_is_a_false_alarm():
    leak = {"space": "host", "total_bytes": 64, "stack": ["libcupti.so.13+0x1234", "main (program+0x10)"]}
    assert differences(memory.compare_heap, "run", Tables({"leaks": [leak]})) == {"run: host leaks inside CUPTI"}
