"""What the parts of the table share."""

import resource
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from support.tracing import Report, preloaded, succeed

CAPTURE = Path("capture")


def at_most(what, limit, value, unit, *remarks):
    return (
        what,
        f"{limit:g}{unit}",
        "; ".join([f"{float(f'{value:.3g}'):g}{unit}", *remarks]),
        "yes" if value <= limit else "**no**",
    )


def at_least(what, limit, value, unit, *remarks):
    return *at_most(what, limit, value, unit, *remarks)[:-1], "yes" if value >= limit else "**no**"


def cpu_seconds(*command, env=None):
    """Of the whole process tree."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    succeed(*command, env=env)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def traced_seconds(*command, env=None):
    shutil.rmtree(CAPTURE, ignore_errors=True)
    return cpu_seconds(*command, env=preloaded(CAPTURE.absolute(), env))


def least(rounds, **ways):
    """Takes turns. Other work on the machine only ever adds time, so the least of each is the best estimate."""
    results = [{name: measure() for name, measure in ways.items()} for _ in range(rounds)]
    return {name: min(result[name] for result in results) for name in ways}


def recorded_calls():
    summary = Report(CAPTURE, "--table", "summary").summary
    assert summary["dropped_events"] == 0
    return summary["events"]


def capture_bytes():
    return sum(path.stat().st_size for path in CAPTURE.iterdir())


class Use(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float
    output: str


def use_of(*command):
    """By GNU time, since a child's peak memory would start from this process's."""
    done = subprocess.run(["time", "-o", "use", "-f", "%e %U %S %M", *command], capture_output=True, check=True)
    seconds, user, system, kibibytes = map(float, Path("use").read_text().split())
    return Use(seconds, user + system, kibibytes / 1024, done.stdout.decode())
