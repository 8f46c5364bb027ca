"""Hazards among threads, processes and signals, and those of the launcher. See test_hazard_table.py."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.cuda_double import double_env, needs_double
from support.hazards import WITNESS, assert_whole, compile_c, run_many, trace_unharmed
from support.toolkit import built
from support.tracing import LAYERTRACE, PROGRAMS, SHIM, Report, layertrace, once_ready, preloaded, trace


def test_fork_beside_busy_threads_and_handlers_that_wait_for_them():
    report = trace_unharmed(PROGRAMS / "fork_handlers")
    assert report.summary["complete"] and not report.codes("warning", "error")
    assert report.summary["processes"] == 31 and report.blocks_from("leave_in_child") == 30
    assert report.row("memory", space="host")["unmatched_frees"] == 30  # the inherited block


def test_no_cancellation_point_is_added_or_lost():
    report = trace_unharmed(PROGRAMS / "cancellation")
    assert_whole(report)
    assert report.blocks_from("leave_blocks") == 8 * 5000 and report["unfinished_calls"] == []


@pytest.mark.parametrize(
    "probe", ["fstat(n, &status)", "fcntl(n, F_GETFD)", "dup(n)", 'write(n, "junk", 4)', "fsync(n)"]
)
def test_the_shims_descriptors_seem_closed(probe):
    source = """
        #include <errno.h>
        #include <fcntl.h>
        #include <sys/stat.h>
        #include <unistd.h>
        int main(void) {
          struct stat status;
          for (int n = 3; n < 1100; ++n) if (PROBE != -1 || errno != EBADF) return 1;
        }
    """
    assert_whole(trace_unharmed(compile_c("prober", source, f"-DPROBE={probe}")))


def test_closed_standard_streams_are_not_taken():
    source = """
        #include <fcntl.h>
        int main(void) { return creat("a", 0600) != 0 || creat("b", 0600) != 1 || creat("c", 0600) != 2; }
    """
    report = trace(compile_c("opener", source), preexec_fn=lambda: os.closerange(0, 3))
    assert report.summary["complete"] and [Path(name).stat().st_size for name in "abc"] == [0, 0, 0]


def test_children_may_be_chosen_by_name():
    script = f"{PROGRAMS}/new_delete 1; sh -c 'exec {PROGRAMS}/heap_family'"
    report = trace_unharmed("sh", "-c", script, env={"LAYERTRACE_PROGRAMS": "other, heap_*"})
    assert [Path(row["executable"]).name for row in report["processes"] if row["events"]] == ["heap_family"]
    assert report.blocks_from("leave_blocks") == 10 and not report.codes("warning", "error")


def test_children_with_one_pid_or_another_directory_keep_their_own_streams():
    report = trace_unharmed("sh", "-c", "cd / && exec sh -c 'exec sh -c \"exec true\"'")
    assert len(report["processes"]) == len(list(Path("capture").iterdir())) == 4
    assert len({row["pid"] for row in report["processes"]}) == 1


@pytest.mark.parametrize("launch", ["bare", "sampled", "launcher"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGALRM, signal.SIGWINCH, signal.SIGRTMIN + 3])
def test_a_signal_reaches_the_thread_that_waits_for_it(launch, number):
    command = [PROGRAMS / "waits_for_signals"]
    variables = preloaded("capture", {"LAYERTRACE_CPU": int(launch == "sampled")})
    if launch == "launcher":
        command, variables = [LAYERTRACE, "record", "-q", "-o", "capture", "--", *command], {}
    with once_ready(*command, env=variables) as process:
        process.send_signal(number)
        assert (process.communicate(timeout=60)[0], process.returncode) == (b"took %d\n" % number, 0)


def test_a_crash_dumps_the_programs_core_through_the_launcher():
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if hard == 0 or not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        pytest.skip("cores do not go to the working directory here")
    command = ["record", "-q", "-o", "capture", "--", PROGRAMS / "endings", "crash", "1"]
    layertrace(
        *command, status=-signal.SIGSEGV, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))
    )
    (core,) = Path().glob("core*")
    with core.open("rb") as file:
        assert b"endings\0" in file.read(1 << 16)
    core.unlink()


@pytest.mark.parametrize("sampled", [0, 1])
def test_the_process_ends_with_its_last_thread(sampled):
    report = trace_unharmed(PROGRAMS / "endings", "pthread_exit", "10", env={"LAYERTRACE_CPU": sampled})
    assert report.summary["complete"] and report.blocks_from("leave_blocks") == 20


@needs_double
@pytest.mark.parametrize("variables", [{}, {"LAYERTRACE_CPU": 1}, {"LAYERTRACE_CUPTI": "off"}])
def test_a_cuda_process_ends_with_its_last_thread(variables):
    report = trace(built(PROGRAMS / "gpu_lives"), "pthread_exit", env=double_env(**variables))
    assert report.summary["complete"] and report["processes"][0]["exit_status"] == 0
    assert sum(row["calls"] for row in report["kernels"]) == 15
    assert report.row("memory", space="device")["live_bytes"] == 0


@pytest.mark.parametrize(("way", "count"), [("threads", 64), ("brief_threads", 400), ("children", 24), ("loads", 200)])
def test_many_at_once_lose_nothing(way, count):
    run_many(way, count)


def test_the_launcher_says_beforehand_why_a_program_cannot_be_recorded():
    def said_of(program, status=4):
        (line,) = layertrace("record", "--", program, status=status).stderr.decode().splitlines()
        return line

    static = compile_c("static", "int main() { return 4; }", "-static-pie")
    assert "./static is statically linked" in said_of("./static")
    Path("script").write_text(f"#!{static}\n")
    Path("script").chmod(0o700)
    assert f"{static} is statically linked" in said_of("./script")

    arm = bytearray(static.read_bytes())
    arm[18] = 183  # e_machine
    static.write_bytes(arm)
    assert (
        b"another architecture"
        in subprocess.run([LAYERTRACE, "record", "--", static], capture_output=True, check=False).stderr
    )


def test_the_launcher_tells_of_a_static_program_whose_children_are_recorded():
    compile_c("static", '#include <stdlib.h>\nint main() { return system("true"); }', "-static")
    assert b"statically linked" in layertrace("record", "-q", "-o", "capture", "--", "./static").stderr
    assert Report("capture").summary["processes"] == 1


def test_the_launcher_keeps_other_preloads_and_may_start_the_loader():
    command = ["/lib64/ld-linux-x86-64.so.2", shutil.which("printenv"), "LD_PRELOAD"]
    done = layertrace("record", "-q", "-o", "capture", "--", *command, env={"LD_PRELOAD": WITNESS})
    assert done.stderr == b"" and os.fsencode(f"{SHIM}:{WITNESS}\n") in done.stdout
