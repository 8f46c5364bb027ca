"""The analyzer under AddressSanitizer, LeakSanitizer and UndefinedBehaviorSanitizer."""

import json
from pathlib import Path

import pytest

from support.compat import VERSIONS, unpack
from support.cuda_double import TRACES, needs_traces
from support.sanitized import SANITIZED, STRICT, sanitized
from support.tracing import succeed

VIEWS = "report findings layers steps leaks io memory startup cpu kernels operators collectives ranks".split()
RAW_EVENTS = "SELECT count(*), sum(bytes) FROM allocation_events"
LARGE_BYTES = 300_000


def name_of(path):
    return path.name


def write_page_and_exports(source):
    sanitized("report", source, "-o", "page.html")
    for name in ("out.pftrace", "out.json", "out.sqlite"):
        sanitized("export", source, "-o", name)
    assert all(Path(name).stat().st_size > 1000 for name in ("page.html", "out.pftrace", "out.json", "out.sqlite"))


def test_the_unit_tests():
    assert "PASSED" in succeed(SANITIZED / "unit_tests", env=STRICT)


@pytest.mark.parametrize("version", VERSIONS, ids=name_of)
def test_the_kept_captures(version):
    unpack(version)
    sanitized("pack", "capture", "-o", "again.ltcap")
    expected = json.loads((version / "expected.json").read_text())["summary"][0]
    for form in ("capture", "again.ltcap"):
        assert expected.items() <= json.loads(sanitized("report", form, "--format", "json"))["summary"][0].items()
    for view in VIEWS:
        assert sanitized(view, "capture.ltcap")
    assert sanitized("report", "capture", "--format", "csv", "--from", "5ms", "--to", "90ms")
    assert sanitized("diff", "capture", "capture.ltcap")
    assert sanitized("query", "capture", RAW_EVENTS)
    write_page_and_exports("capture")
    sanitized("export", "capture", "--profile", "peak", "-o", "out.pprof")


@needs_traces
@pytest.mark.parametrize("trace", sorted([*TRACES.glob("*.gz"), *TRACES.glob("*rank")]), ids=name_of)
def test_other_peoples_traces(trace):
    assert json.loads(sanitized("report", trace, "--format", "json"))["kernels"]
    if trace.stat().st_size < LARGE_BYTES:
        for view in ("report", "layers", "steps", "kernels", "operators", "collectives"):
            assert sanitized(view, trace)
        assert sanitized("diff", trace, trace)
        write_page_and_exports(trace)
