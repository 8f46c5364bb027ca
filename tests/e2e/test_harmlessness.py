"""Ways in which preloaded tracers have broken programs."""

import os
import re
import resource
from pathlib import Path

import pytest

from support.hazards import compile_c
from support.tracing import PROGRAMS, SHIM, Report, layertrace, preloaded, run, trace, trace_unchanged


def symbols(library, *options):
    listing = run("nm", "--dynamic", "--format=posix", *options, library).stdout.decode()
    return {line.split()[0].split("@")[0] for line in listing.splitlines()}


def test_the_shim_needs_only_glibc_and_exports_only_hooks():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", SHIM).stdout.decode())
    assert set(needed) <= {"libc.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-x86-64.so.2"}
    imports = symbols(SHIM, "--undefined-only")
    assert not {name for name in imports if re.match("__tls_get_addr|_Unwind|_Z|ZSTD|mem[cms]|strlen", name)}

    versions = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "--version-info", SHIM).stdout.decode())
    assert max(map(int, versions)) <= 17

    libc = run("cc", "-print-file-name=libc.so.6").stdout.decode().strip()
    exports = symbols(SHIM, "--defined-only")
    others = r"_Z(nw|na|dl|da)|(__)?cuda[A-Z]|InitializeInjection|free_(aligned_)?sized"
    others += r"|__[al]san_default_|cupti|cublas|cudnn|nccl|cuFile|_ZN3c1027reportMemoryUsageToProfiler"
    others += r"|ggml_|llama_(de|en)code|OrtGetApiBase|(scipy_)?(cblas_)?[a-z]{0,2}gem[mv]"
    others += r"|_ZN3c109alloc_cpuEm|_ZN2at4_ops|io_(submit|p?getevents)|(__)?io_uring_"
    assert {name for name in exports - symbols(libc) if not re.match(others, name)} == set()
    assert not exports & {"dlopen", "dlsym", "backtrace"}


def test_plugins_throw_load_by_runpath_and_keep_their_own_names_at_reused_addresses():
    report = trace_unchanged(PROGRAMS / "plugin_host", *["libplugin_a.so", "libplugin_b.so"] * 50)
    assert report.left_by("allocate_in_a") == [50 * 601]
    assert report.left_by("allocate_in_b") == [50 * 602]
    assert "unmatched_blocks" not in report.codes()


def test_a_plugin_keeps_its_own_operator_new():
    command = [PROGRAMS / "plugin_host", "libplugin_a.so", "libplugin_with_new.so"]
    assert run(*command, env=preloaded("capture")).stdout.endswith(b"\n601\n1\n")


def test_a_daemon_may_take_every_descriptor_and_unshare():
    report = trace_unchanged(PROGRAMS / "daemon")
    assert report.blocks_from("leave_blocks") == 60000
    assert report.summary["complete"]


def test_small_short_lived_and_cancelled_threads():
    report = trace_unchanged(PROGRAMS / "threads")
    assert report.blocks_from("leave_blocks") == 21000
    assert len(report["threads"]) == 1002
    assert report.rows("threads", name="reader")


def test_every_call_of_a_signal_handler_is_recorded_or_counted_as_lost():
    report = trace(PROGRAMS / "signals")
    assert report.file("log")["write_calls"] + report.summary["dropped_events"] == Path("log").stat().st_size
    assert report.codes("error") <= {"signal_handler"}
    assert "unmatched_blocks" not in report.codes()


def test_recording_goes_on_after_a_handler_jumps_out_of_a_hook():
    assert trace(PROGRAMS / "signals", "jump").blocks_from("leave_block_afterwards") == 200


def test_a_child_forked_by_a_signal_handler_leaves_its_parents_records_alone():
    done = run(PROGRAMS / "fork_in_handler", env=preloaded("capture"))
    assert done.returncode == 0, done.stderr
    pid, writes = done.stdout.decode().split()
    report = Report("capture", "--process", pid)
    assert report.file("/dev/null")["write_calls"] == int(writes)
    assert "damaged" not in report.codes()


def test_vfork_children_stay_out_of_the_parents_records_under_signals():
    report = trace(PROGRAMS / "vfork_storm")
    assert (report.file("own")["write_bytes"], report.file("other")["write_calls"]) == (3000, 0)


def test_old_habits():
    report = trace_unchanged(PROGRAMS / "old_habits")
    assert report.file("shared")["write_bytes"] == Path("shared").stat().st_size == 1006
    assert report.file("printed")["write_bytes"] == 30


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot and setuid need root")
def test_recording_outlasts_chroot_and_setuid():
    report = trace(PROGRAMS / "confined")
    assert report.blocks_from("leave_blocks") == 20000 and report.summary["complete"]
    assert Path("data").stat().st_size == 0 and not list(Path("jail").iterdir())


def test_bash_may_redirect_the_descriptors_that_the_shim_holds():
    trace("bash", "-c", "exec 1023>a 1022>b; echo one >&1023; echo two >&1022")
    assert (Path("a").read_text(), Path("b").read_text()) == ("one\n", "two\n")


def test_an_allocator_ahead_of_the_shim_can_start():
    done = run(
        PROGRAMS / "new_delete", "1", env={"LD_PRELOAD": f"libjemalloc.so {SHIM}", "LAYERTRACE_OUTPUT": "capture"}
    )
    assert done.returncode == 0
    assert "libjemalloc" in Report("capture").row("diagnostics", code="built_in_allocator")["message"]


@pytest.mark.parametrize("launcher", [False, True])
@pytest.mark.parametrize("output", ["/proc/layertrace/capture", "a_file", "a_file/capture"])
def test_an_unwritable_output_gives_one_warning_and_the_program_runs_on(output, launcher):
    Path("a_file").touch()
    command = ["sh", "-c", "echo one | cat; ls -d .; exit 5"]
    done = (
        layertrace("record", "-o", output, "--", *command, status=5)
        if launcher
        else run(*command, env=preloaded(output))
    )
    assert (done.returncode, done.stdout) == (5, b"one\n.\n")
    (warning,) = done.stderr.decode().splitlines()
    assert output in warning and "untraced" in warning


def run_with_file_limit(limit, *command):
    return run(
        *command, env=preloaded("capture"), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )


def test_output_that_fills_up_is_counted_and_keeps_its_prefix():
    done = run_with_file_limit(1 << 20, PROGRAMS / "handoff")
    assert done.returncode == 0 and done.stderr.count(b"\n") == 1
    report = Report("capture")
    assert not report.summary["complete"] and "output_failed" in report.codes("error")
    assert report.summary["events"] > 100000
    assert report.summary["events"] + report.summary["dropped_events"] >= 400000
    # Each of the four threads may have been inside a realloc when the output failed.
    assert report.row("memory", space="host")["unmatched_frees"] <= 4


def test_with_no_room_for_a_spool_an_orderly_run_is_still_whole():
    assert run_with_file_limit(60000, PROGRAMS / "endings", "return", "5000").returncode == 3
    report = Report("capture")
    assert report.summary["complete"] and report.blocks_from("leave_blocks") == 10000


def test_with_no_room_for_a_spool_a_kill_loses_an_unknown_number():
    assert run_with_file_limit(60000, PROGRAMS / "endings", "kill", "5000").returncode == -9
    report = Report("capture")
    assert report.summary["dropped_events"] is None
    assert "could not hold a spool" in report.row("diagnostics", code="truncated")["message"]


def test_a_plugin_laid_out_like_its_program_is_not_taken_for_it():
    same_place = "-Wl,--section-start=.dynamic=0x8000,-z,norelro"
    compile_c(
        "plugin.so",
        "#include <stdlib.h>\nvoid* kept; void leave(void) { kept = malloc(7); }",
        "-shared",
        "-fPIC",
        same_place,
    )
    host = '#include <dlfcn.h>\nint main(void) { ((void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "leave"))(); }'
    report = trace_unchanged(compile_c("host", host, same_place))
    assert report.left_by("leave") == [7] and "different_build" not in report.codes()
