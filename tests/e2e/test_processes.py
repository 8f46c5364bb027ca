import signal
from pathlib import Path

import pytest

from support.tracing import PROGRAMS, PYTHON, SHIM, Report, once_ready, preloaded, run, trace, trace_unchanged

BLOCKS = 12345  # several chunks, and part of one more


def spools():
    return list(Path("capture").glob("*.ltspool"))


def test_children_made_in_every_way_join_one_capture():
    report = trace_unchanged(PROGRAMS / "children")
    assert sum(report.left_by("leave_block")) == sum(range(3001, 3008))
    assert report.blocks_from("leave_block") == 7
    assert report.summary["processes"] == 6 and report.summary["complete"]
    assert not report.codes("warning")
    assert report.file("parent's")["write_bytes"] == 5

    parent, *children, successor = report["processes"]
    assert (parent["ending"], successor["pid"]) == ("exec", parent["pid"])
    assert [(child["parent_pid"], child["forked"]) for child in children] == [
        (parent["pid"], forked) for forked in (True, True, True, False, False)
    ]
    assert spools() == []


@pytest.mark.parametrize(
    ("way", "status"), [("return", 3), ("_exit", 3), ("quick_exit", 3), ("exec", 0), ("pthread_exit", 0)]
)
def test_an_orderly_ending_leaves_a_complete_capture_and_no_spool(way, status):
    report = trace_unchanged(PROGRAMS / "endings", way, str(BLOCKS), status=status)
    assert report.blocks_from("leave_blocks") == 2 * BLOCKS
    assert report.summary["complete"] and spools() == []
    ran_destructors = way in ("return", "pthread_exit")
    assert report.left_by("allocate_until_destructor") == ([] if ran_destructors else [99])
    assert report["processes"][0]["exit_status"] == (None if way in ("quick_exit", "exec") else status)


@pytest.mark.parametrize("blocks", [10, BLOCKS])
@pytest.mark.parametrize(("way", "number"), [("kill", signal.SIGKILL), ("crash", signal.SIGSEGV)])
def test_a_killed_process_loses_no_finished_call(way, number, blocks):
    report = trace_unchanged(PROGRAMS / "endings", way, str(blocks), status=-number)
    assert report.blocks_from("leave_blocks") == 2 * blocks
    assert (report.summary["complete"], report.summary["dropped_events"]) == (False, 0)
    assert report.codes("error") == {"unfinished"}


def test_a_running_process_can_be_reported():
    with once_ready(PROGRAMS / "endings", "wait", str(BLOCKS), env=preloaded("capture")):
        assert Report("capture").blocks_from("leave_blocks") == 2 * BLOCKS


@pytest.mark.parametrize(
    "launch",
    [
        "subprocess.run(['/bin/true'], env={})",
        "os.wait4(os.posix_spawn('/bin/true', ['true'], {}), 0)",
        "os.execve('/bin/true', ['true'], {})",
    ],
)
def test_a_child_without_the_shim_is_named(launch):
    report = trace(PYTHON, "-c", f"import os, subprocess; {launch}")
    assert "/bin/true" in report.row("diagnostics", code="untraced_program")["message"]


def test_pythons_search_for_a_library_raises_no_alarm():
    report = trace(PYTHON, "-c", "import ctypes.util; assert ctypes.util.find_library('m')")
    assert not report.codes("warning", "error")


def test_a_relative_preload_survives_a_change_of_directory():
    Path("libtrace.so").symlink_to(SHIM)
    done = run("sh", "-c", "cd / && ls -d . && ls -d .", env={"LD_PRELOAD": "./libtrace.so"})
    assert (done.stdout, done.stderr) == (b".\n.\n", b"")
    (capture,) = Path().glob("layertrace-sh-*")
    assert sum(row["executable"].endswith("/ls") for row in Report(capture)["processes"]) == 2


def test_what_a_shells_vfork_children_allocate_raises_no_alarm():
    report = trace("sh", "-c", "A=1 env true; B=2 /bin/true; /bin/true")
    assert not report.codes("warning", "error")
