"""The size of the HTML report, and how long it takes to write and to open: page.py [CAPTURE...]

With no capture, it records a hundred million events.
"""

import sys
import tempfile
import time
from pathlib import Path

from support.browser import chromium, opened, show, tabs
from support.tracing import PROGRAMS, layertrace, preloaded, succeed

EVENTS = 100_000_000
PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def seconds_for(*arguments):
    start = time.monotonic()
    layertrace(*arguments)
    return time.monotonic() - start


def measure(browser, capture, path):
    as_text, as_page = seconds_for("report", capture), seconds_for("report", capture, "-o", path)
    with opened(browser, path) as page:
        opening = page.evaluate(PAINTED)
        views = []
        for tab in tabs(page)[1:]:
            before = page.evaluate(PAINTED)
            show(page, tab)
            views.append(page.evaluate(PAINTED) - before)
    size = path.stat().st_size / 1e6
    print(
        f"| {Path(capture).name} | {size:.2f} MB | {opening:.0f} ms | {max(views):.0f} ms | {as_page / as_text:.2f} |"
    )


with tempfile.TemporaryDirectory() as folder, chromium() as running:
    captures = sys.argv[1:]
    if not captures:
        captures = [f"{folder}/{EVENTS}-events"]
        succeed(PROGRAMS / "calls", "requests", str(EVENTS), env=preloaded(captures[0]))
    print("| Capture | File | Opens in | Slowest view | Time to write, over the text's |\n|---|---:|---:|---:|---:|")
    for each in captures:
        measure(running, each, Path(folder, "page.html"))
