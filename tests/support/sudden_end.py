"""Ends a busy program at a chosen moment, and holds its capture against the program's own counts."""

import resource
import signal
import struct
from pathlib import Path

from support.tracing import PROGRAMS, Report, preloaded, run

STATUSES = {"kill": -signal.SIGKILL, "crash": -signal.SIGSEGV, "_exit": 3, "exec": 0}


def no_core():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def end_suddenly(way, microseconds):
    """Works in the current directory. Returns the numbers of calls recorded and of those shown in progress."""
    done = run(PROGRAMS / "sudden_end", way, str(microseconds), env=preloaded("capture"), preexec_fn=no_core)
    assert (done.returncode, done.stderr) == (STATUSES[way], b"")
    report = Report("capture")
    is_orderly = way in ("_exit", "exec")
    assert report.codes("error") == (set() if is_orderly else {"unfinished"}), report["diagnostics"]
    assert report.summary["dropped_events"] == 0 and "unmatched_blocks" not in report.codes()

    returned = list(struct.iter_unpack("qq", Path("truth").read_bytes()))
    for index, (writes, _) in enumerate(returned):
        file = report.file(str(index))
        took_effect = Path(file["path"]).stat().st_size
        assert writes <= file["write_calls"] <= took_effect <= writes + 1
        # Other threads run on while an orderly ending is written, and so may begin another call.
        if file["write_calls"] < took_effect and not is_orderly:
            assert report.row("unfinished_calls", path=file["path"])["call"] == "write"
    blocks = sum(blocks for _, blocks in returned)
    assert blocks <= report.blocks_from("leave_block") <= blocks + len(returned)
    for call in report["unfinished_calls"]:
        assert (call["call"], call["request_bytes"]) in {
            ("write", 1),
            ("allocate", 1),
            ("allocate", 100),
            ("free", None),
        }
    return report.summary["events"], len(report["unfinished_calls"])
