"""What `layertrace doctor` says of this machine, of the CUDA double, and of programs that are made here."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from support.cuda_double import DOUBLE, cupti_wheel, double_env, needs_double, truth
from support.tracing import BUILD, LAYERTRACE, PROGRAMS, PYTHON, SHIM, layertrace, run, succeed, text, trace

PROBE = BUILD / "lib/layertrace-probe"
EMPTY = "int main() { return 0; }"


class Doctor(list):
    def __init__(self, *arguments, within=(), command=LAYERTRACE, **options):
        answer = succeed(*within, command, "doctor", "--format", "json", *arguments, **options)
        super().__init__(json.loads(answer)["checks"])
        assert all(row["remedy"] for row in self if row["verdict"] in ("warning", "problem"))

    def says(self, check, verdict, *words):
        rows = [row for row in self if row["check"] == check]
        assert any(
            row["verdict"] == verdict and all(str(word) in f"{row['message']} {row['remedy']}" for word in words)
            for row in rows
        ), rows or self

    def names(self):
        return [row["check"] for row in self]


def compiled(name, source, *flags, compiler="cc"):
    succeed(compiler, "-w", "-xc", "-", "-xnone", "-o", name, *flags, input=source.encode(), stdin=None)
    return f"./{name}"


def script(name, content):
    Path(name).write_text(content)
    Path(name).chmod(0o755)
    return f"./{name}"


def installed(folder, *libraries):
    for place, files in (("bin", [LAYERTRACE]), ("lib", libraries)):
        Path(folder, place).mkdir(parents=True)
        for file in files:
            shutil.copy(file, Path(folder, place))
    return Path(folder, "bin/layertrace").resolve()


@pytest.fixture(scope="module")
def of_program(tmp_path_factory):
    """With no shim beside it the doctor makes no trials, and is quick."""
    command = installed(tmp_path_factory.mktemp("alone"))
    return lambda *arguments, **options: Doctor(*arguments, command=command, **options)


def test_this_machine_records():
    Path("scratch").mkdir()
    doctor = Doctor(env={"TMPDIR": "scratch"})
    doctor.says("glibc", "ok", os.confstr("CS_GNU_LIBC_VERSION"))
    doctor.says("kernel", "note", os.uname().release)
    doctor.says("shim", "ok", SHIM)
    doctor.says("leak_check", "ok")
    doctor.says("directory", "ok", Path.cwd())
    assert list(Path().rglob("*")) == [Path("scratch")]
    shown = " ".join(text("doctor").split())
    assert all(f"{row['verdict']} {row['message']}" in shown for row in doctor if row["check"] != "space")


def test_refused_samples():
    Doctor(within=(PROGRAMS / "hot_layers", "refuse")).says("cpu", "warning", "perf_event_paranoid")


def test_refused_ptrace():
    Doctor(within=("strace", "-fo", "/dev/null", "-etrace=none")).says("leak_check", "warning", "ptrace_scope")


def test_an_incomplete_installation(of_program):
    doctor = of_program("true")
    doctor.says("shim", "problem", "libtrace.so")
    doctor.says("driver", "unknown")
    doctor.says("loading", "ok")
    Doctor(command=installed("no probe", SHIM)).says("shim", "unknown", "layertrace-probe")
    command = installed("with space", SHIM, PROBE)
    Doctor(command=command).says("shim", "ok")
    Path("with space/lib/libtrace.so").write_text("damaged")
    Doctor(command=command).says("shim", "problem", "cannot be preloaded")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_trial_leaves_nothing(number):
    command = installed("package", SHIM)
    interrupts = f'[ -d "$LAYERTRACE_OUTPUT" ] || exit 0\nkill -{number.value} $PPID\nexec sleep 600'
    script("package/lib/layertrace-probe", f"#!/bin/sh\n{interrupts}\n")
    Path("scratch").mkdir()
    done = run(command, "doctor", env={"TMPDIR": "scratch"}, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    assert (done.returncode, done.stdout) == (-number, b"")
    assert not list(Path("scratch").iterdir())


def test_variables_that_are_in_the_way():
    others = {"CUDA_INJECTION64_PATH": "/opt/other.so", "NVTX_INJECTION64_PATH": SHIM}
    doctor = Doctor(env=others | {"LAYERTRACE_MAX_SIZE": "lots", "LAYERTRACE_DISABLE": 1})
    doctor.says("shim", "ok")
    doctor.says("settings", "problem", "LAYERTRACE_MAX_SIZE", "such as 64MB")
    doctor.says("disabled", "warning")
    doctor.says("other_tool", "problem", "/opt/other.so", "Unset CUDA_INJECTION64_PATH")
    assert doctor.names().count("other_tool") == 1


def test_places_to_record(of_program):
    of_program("-o", "new/deep").says("directory", "ok", "can be made")
    assert not Path("new").exists()
    Path("file").touch()
    of_program(env={"LAYERTRACE_OUTPUT": "file/run"}).says("directory", "problem", "Not a directory")
    trace("true")
    of_program("-o", "capture").says("directory", "warning", "--append")
    Doctor(within=("prlimit", "--fsize=100000000")).says("file_size", "warning", "95.4 MiB")


@pytest.mark.parametrize(
    ("mount", "expected"),
    [
        ("-t tmpfs -o size=64m", [("space", "warning", "tmpfs", "64.0 MiB"), ("kill", "ok")]),
        ("-t ramfs", [("space", "unknown", "ramfs"), ("kill", "warning", "loses its last calls")]),
        ("-t tmpfs -o ro", [("directory", "problem", "Read-only")]),
    ],
)
def test_file_systems(mount, expected):
    Path("disk").mkdir()
    within = ("unshare", "--mount", "sh", "-c", f'mount {mount} none disk && exec "$@"', "sh")
    if run(*within, "true").returncode != 0:
        pytest.skip("cannot mount here")
    doctor = Doctor("-o", "disk/run", within=within)
    for check in expected:
        doctor.says(*check)


@needs_double
@pytest.mark.parametrize("version", ["11.8", "12.8", "13.0"])
def test_the_self_check_passes_on_the_double(version):
    doctor = Doctor(env=double_env(version, devices=2))
    doctor.says("driver", "ok", DOUBLE, f"CUDA {version}")
    doctor.says("cupti", "ok", DOUBLE / "libcupti.so")
    assert doctor.names().count("device") == 2
    (kernel,) = truth().rows("kernel", fate="delivered")
    doctor.says("self_check", "ok", f"a kernel in {kernel['duration_ns'] / 1000:.2f} ")


@needs_double
@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"faults": "zero_times", "fault_at": 1}, ("self_check", "problem", "kernel has no GPU time", "copy has no")),
        ({"faults": "drops", "fault_at": 2}, ("self_check", "problem", "kernel has no GPU time")),
        ({"faults": "subscribe_fails"}, ("cupti", "problem", "NOT_INITIALIZED", "nvidia-cuda-cupti")),
        ({"LAYERTRACE_CUPTI": "off"}, ("cupti", "problem", "turned off")),
        ({"LAYERTRACE_CUPTI": "/nowhere"}, ("cupti", "problem", "/nowhere")),
        ({"devices": 0}, ("cuda", "problem", "cuInit", "CUDA_VISIBLE_DEVICES")),
    ],
)
def test_faults_of_the_double(conditions, expected):
    Doctor(env=double_env(**conditions)).says(*expected)


@needs_double
def test_nvidias_cupti_refuses_the_double():
    folder = cupti_wheel("12.8") / "lib"
    Doctor("--cupti", folder, env=double_env("12.8")).says("cupti", "problem", folder, "CUDA 12.8 or older")


@pytest.mark.parametrize(
    ("fault", "words"),
    [("for (;;) pause()", "still running after"), ("abort()", f"signal {signal.SIGABRT}"), ("return 34", "stub")],
)
def test_a_driver_that_fails(fault, words):
    source = f"#include <stdlib.h>\n#include <unistd.h>\nint cuDriverGetVersion(int* version) {{ {fault}; }}"
    compiled("libcuda.so.1", source, "-shared", "-fPIC")
    doctor = Doctor("--timeout", "2s" if "pause" in fault else "60s", env={"LD_LIBRARY_PATH": Path.cwd()})
    doctor.says("cuda", "problem", "cuDriverGetVersion", words)
    doctor.says("cupti", "unknown")


@needs_double
def test_a_cupti_that_crashes_is_not_blamed_on_the_driver():
    crash = "#include <stdlib.h>\n__attribute__((constructor)) void crash() { abort(); }"
    cupti = Path(compiled("libcupti.so.13", crash, "-shared", "-fPIC")).resolve()
    Doctor("--cupti", cupti, env=double_env()).says("self_check", "problem", "works alone", "cuInit", "--cupti off")


def test_programs_that_cannot_load_the_shim(of_program):
    static = compiled("static", EMPTY, "-static")
    of_program(static).says("loading", "problem", "statically linked")
    of_program(script("wrapper", f"#!{Path(static).resolve()}\n")).says("loading", "problem", "statically linked")
    of_program(script("orphan", "#!/usr/bin/env -S A=1 no-such-one -u\n")).says("script", "problem", "no-such-one:")
    for line in "#!/bin/sh\r\n", "#!/usr/bin/env sh\r\n":
        of_program(script("windows", line)).says("script", "problem", "Windows line endings")
    for line in "#!/bin/sh -e\r\n", "#!/usr/bin/env -S sh\r\n":
        of_program(script("windows", line)).says("script", "warning", "Windows line endings")
    of_program(compiled("pie", EMPTY, "-static-pie")).says("loading", "problem", "statically linked")
    of_program(compiled("unnamed.so", EMPTY, "-shared")).says("loading", "unknown", "library")
    of_program(script("loop", "#!./loop\n")).says("script", "problem", "more scripts")
    of_program(compiled("musl", EMPTY, "-Wl,-I/lib/ld-musl-x86_64.so.1")).says("loading", "problem", "musl")
    of_program(compiled("far", EMPTY, "-Wl,-I/nowhere/ld.so")).says("loading", "problem", "/nowhere/ld.so")
    whole = Path(compiled("foreign", EMPTY)).read_bytes()
    Path("foreign").write_bytes(whole[:18] + b"\xf3\0" + whole[20:])  # RISC-V
    of_program("./foreign").says("loading", "problem", "another architecture")
    for length in (0, 10, 64, 700):
        Path("foreign").write_bytes(whole[:length])
        of_program("./foreign").says("loading", "unknown")
    Path("foreign").chmod(0o644)
    of_program("./foreign").says("permission", "problem")
    of_program(SHIM).says("loading", "unknown", "library")


@pytest.mark.skipif(os.getuid() != 0, reason="needs root")
def test_a_setuid_program(of_program):
    os.chown(compiled("setuid", EMPTY), 65534, 65534)
    Path("setuid").chmod(0o4755)
    if os.statvfs(".").f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("setuid has no effect here")
    of_program("./setuid").says("loading", "problem", "setuid")


def test_libraries_are_listed_and_nothing_is_run(of_program):
    marks = '#include <stdio.h>\n__attribute__((constructor)) void mark() { fopen("ran", "w"); }\nvoid f() {}\n'
    Path("new.map").write_text("NEW { *; };")
    compiled("libggml-base.so", marks, "-shared", "-fPIC", "-Wl,--version-script=new.map")
    linking = ("-L.", "-lggml-base", "-Wl,-rpath=$ORIGIN")
    program = compiled("program", "void f(); int main() { f(); }", *linking)
    doctor = of_program(program)
    doctor.says("libraries", "ok")
    doctor.says("engines", "ok", "libggml-base.so")
    audited = compiled("audited", EMPTY, f"-Wl,--audit={Path.cwd()}/libggml-base.so")
    of_program(audited).says("libraries", "unknown", "audit")
    assert not Path("ran").exists()

    Path("new.map").write_text("OLD { *; };")
    compiled("libggml-base.so", marks, "-shared", "-fPIC", "-Wl,--version-script=new.map")
    of_program(program).says("libraries", "problem", "NEW")
    Path("libggml-base.so").unlink()
    of_program(program).says("libraries", "problem", "libggml-base.so", "LD_LIBRARY_PATH")


def test_heaps_are_foretold_as_they_are_recorded(of_program):
    use = "#include <stdlib.h>\nvoid* volatile block;\nint main() { block = malloc(1); }"
    archive = succeed("cc", "-print-file-name=libjemalloc_pic.a").strip()
    for program, verdict, word in [
        (compiled("plain", use), "ok", "no allocator"),
        (compiled("shared", use, "-ljemalloc"), "ok", "jemalloc"),
        (compiled("built_in", use, archive, "-lm", "-s"), "warning", "jemalloc"),
        (compiled("sanitized", use, "-fsanitize=address", "-static-libasan"), "warning", "AddressSanitizer"),
    ]:
        of_program(program).says("heap", verdict, word)
        assert ("built_in_allocator" in trace(program).codes()) == (verdict == "warning")
        shutil.rmtree("capture")
    of_program(script("serve", f"#!{PYTHON}\n"), env={"PYTHONMALLOC": ""}).says("heap", "note", "PYTHONMALLOC")


def test_what_is_built_in(of_program):
    doctor = of_program(compiled("engine", 'char* volatile text = "GGML_ASSERT(%s) failed";' + EMPTY, "-s"))
    doctor.says("engines", "warning", "ggml")
    doctor.says("symbols", "note", "stripped")
    doctor = of_program(compiled("plain", EMPTY, "-g"))
    doctor.says("engines", "unknown")
    doctor.says("symbols", "ok", "lines")
    assert "cuda_runtime" not in doctor.names()
    of_program(compiled("go", '__attribute__((section(".go.buildinfo"))) int info = 1;' + EMPTY)).says("go", "warning")


@pytest.mark.skipif(not (PROGRAMS / "launches_static").exists(), reason="needs nvcc")
def test_nvidias_runtime(of_program):
    succeed("strip", "-o", "stripped", PROGRAMS / "launches_static")
    of_program("./stripped").says("cuda_runtime", "note", "built in")
    of_program(PROGRAMS / "launches_shared").says("cuda_runtime", "ok", "libcudart.so")


@pytest.mark.parametrize("dashes", [[], ["--"]])
def test_a_programs_own_arguments_are_accepted_and_ignored(of_program, dashes):
    doctor = of_program("-o", "ours", *dashes, "touch", "ran", "-o", "theirs", "--format", "own", "--help")
    doctor.says("loading", "ok", "touch")
    doctor.says("directory", "ok", "ours")
    assert not Path("ran").exists()


def test_bad_usage():
    os.mkfifo("pipe")
    for arguments, words in [
        (["no-such-program"], "in PATH"),
        (["pipe"], "did you mean ./pipe"),
        (["./pipe"], "not a regular file"),
        (["./absent"], "No such file"),
        (["--timeout", "5"], "with its unit"),
        (["--format", "html"], "json"),
    ]:
        assert words in layertrace("doctor", *arguments, status=2).stderr.decode()


def test_names_stay_text():
    shown = text("doctor", script("odd", "#!/\x1b[2J\n"))
    assert r"\x1b[2J" in shown and "\x1b" not in shown
