"""Exports are streamed."""

import pytest

from support.exports import needs_arrow
from support.tracing import LAYERTRACE, PROGRAMS, PYTHON, preloaded, succeed

# A small process in between, since a child's peak starts from its parent's.
MEASURE = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


@pytest.mark.parametrize(
    "form", ["perfetto", "chrome", "pprof", "folded", "sqlite", pytest.param("parquet", marks=needs_arrow)]
)
def test_memory_does_not_follow_the_number_of_events(form, tmp_path):
    kilobytes = []
    for calls in ("500000", "2500000"):
        succeed(PROGRAMS / "calls", "read" if form in ("perfetto", "chrome") else "heap", calls, env=preloaded(calls))
        kilobytes.append(
            int(succeed(PYTHON, "-c", MEASURE, LAYERTRACE, "export", calls, "--format", form, "-oout" + calls))
        )
        assert (tmp_path / f"out{calls}").exists()
    assert (kilobytes[1] - kilobytes[0]) * 1024 < 6 * 2000000
