"""A billion events: a server's steps of 32 blocks, each of which allocates, with about 1,000 events in a step."""

import json

from bench.targets.measuring import CAPTURE, at_most, traced_seconds, use_of
from support.tracing import LAYERTRACE, PROGRAMS


def report_on(events):
    """Every analysis runs, whichever tables are asked for."""
    traced_seconds(PROGRAMS / "calls", "requests", str(events))
    use = use_of(LAYERTRACE, "report", CAPTURE, "--format", "json", "--table", "summary,step_verdicts")
    report = json.loads(use.output)
    (summary,) = report["summary"]
    assert summary["events"] >= events and summary["complete"]
    return use, summary, report["step_verdicts"][0]["steps"]


def billion(rounds):
    tenth, _, _ = report_on(100_000_000)
    use, summary, steps = report_on(1_000_000_000)
    yield at_most("A report on a billion events", 120, use.seconds, " s", f"{use.cpu_seconds:.0f} s of CPU")
    yield at_most("Its memory", 1024, use.mebibytes, " MiB", f"{steps:,} steps")
    yield at_most("Its time for each event, over that for 100 million", 1.2, use.seconds / tenth.seconds / 10, "x")

    start = summary["wall_ns"] * 3 // 4
    window = ["--from", f"{start}ns", "--to", f"{start + 10**9}ns"]
    seconds = min(use_of(LAYERTRACE, "export", CAPTURE, *window, "-o", "window.pftrace").seconds for _ in range(rounds))
    remark = f"about {summary['events'] / summary['wall_ns'] * 1e3:.0f} million events"
    yield at_most("Exporting a second of its timeline", 1, seconds, " s", remark)
