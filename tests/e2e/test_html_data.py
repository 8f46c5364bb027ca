"""What the HTML report's charts are drawn from, on traces with known answers, hostile names, and great size."""

import random
from pathlib import Path

from support import chrome_trace
from support.browser import column, figures, page_tables, report_page, show, tip, walk_views
from support.chrome_trace import annotation, call, kernel
from support.tracing import PROGRAMS, PYTHON, layertrace, trace

BLOCKS = 4


def steps_of(count, kernel_time, pid=40):
    """`kernel_time(step, block)` is in microseconds. Each step waits for its kernels."""
    events, now = [], 100
    for step in range(count):
        start = now
        for block in range(BLOCKS):
            number, length = step * BLOCKS + block + 1, kernel_time(step, block)
            events += [annotation(f"layer.{block}", now + 1, 8, pid=pid), call(now + 2, number, pid=pid)]
            events.append(kernel(now + 5, number, dur=length))
            now += 10 + length
        events.append(annotation("request", start, now - start, pid=pid))
        now += 5
    return events


def tables_of(*inputs):
    layertrace("report", *inputs, "-o", "page.html")
    assert Path("page.html").stat().st_size < 5_000_000
    return page_tables("page.html")


def test_the_box_plot_has_each_step_s_kernel_time(browser):
    path = chrome_trace.write(steps_of(20, lambda step, block: 100 * (block + 1) + step))
    with report_page(browser, path, address="#layers") as page:
        assert figures(page.locator("#spread")) == {f"layer.{n}": f"{100 * n + 109} us" for n in range(BLOCKS)}
        page.locator("#spread .mark").first.hover()
        expected = {"least": 100, "first quartile": 104, "median": 109, "third quartile": 114, "most": 119}
        assert tip(page)[1] == {"steps": "20"} | {name: f"{value} us" for name, value in expected.items()}
        page.locator("#heat .cell").nth(20 * 2 + 7).hover()
        title, facts = tip(page)
        assert (title, facts["step"], facts["kernel time"]) == ("request/layer.2", "7", "307 us")


def test_one_slow_step_among_thousands_is_in_every_chart():
    tables = tables_of(
        chrome_trace.write(steps_of(3000, lambda step, block: 9000 if (step, block) == (1234, 2) else 50))
    )

    typical, slowest = tables["timelines"]
    assert (typical["which"], slowest["which"], slowest["index"]) == ("typical", "slowest", 1234)
    kernels = [row for row in tables["timeline_spans"] if (row["timeline"], row["category"]) == (1, "kernel")]
    assert [(row["path"], row["duration_ns"]) for row in kernels] == [
        (f"request/layer.{block}", 9_000_000 if block == 2 else 50_000) for block in range(BLOCKS)
    ]

    sampled = tables["sampled_steps"]
    assert sum(row["drawn"] for row in sampled) == 128
    slow_cells = [row for row in tables["layer_steps"] if row["path"] != "request" and row["kernel_ns"] > 50_000]
    assert [(row["path"], sampled[row["sample"]]["index"]) for row in slow_cells] == [("request/layer.2", 1234)]

    bins = tables["step_bins"]
    assert len(bins) <= 300 and sum(row["steps"] for row in bins) == 3000
    assert [row["index"] for row in bins if row["max_ns"] > 9_000_000] == [1230]


def test_two_processes_with_one_pid_keep_their_own_timelines():
    quick = chrome_trace.write(steps_of(6, lambda step, block: 50), "quick.json")
    slow = chrome_trace.write(steps_of(5, lambda step, block: 70), "slow.json")
    tables = tables_of(quick, slow)
    kernels = [row for row in tables["timeline_spans"] if row["category"] == "kernel"]
    assert [(row["timeline"], row["duration_ns"]) for row in kernels] == [(0, 50_000)] * 4 + [(1, 70_000)] * 4
    assert [row["process"] for row in tables["step_bins"]] == [0] * 5 + [1] * 6


def test_a_step_with_too_many_spans_keeps_all_their_time():
    count = 20_000
    events = [call(100 + 10 * index, index + 1) for index in range(count)]
    events += [kernel(104 + 10 * index, index + 1, dur=3 + index % 5) for index in range(count)]
    tables = tables_of(chrome_trace.write(events), "--no-inference")
    kernels = [row for row in tables["timeline_spans"] if row["on_gpu"]]
    assert len(kernels) < count and sum(row["count"] for row in kernels) == count
    assert sum(row["busy_ns"] or row["duration_ns"] for row in kernels) == 5000 * count


def test_a_report_too_large_for_a_page_is_cut_and_says_so(browser):
    names = [random.Random(index).randbytes(1500).hex() for index in range(2500)]
    events = [
        event
        for n, name in enumerate(names)
        for event in (annotation(name, 100 + 20 * n, 10), call(101 + 20 * n, n + 1))
    ]
    events += [kernel(104 + 20 * n, n + 1, name=name[::-1]) for n, name in enumerate(names)]
    with report_page(browser, chrome_trace.write(events), "--no-inference", address="#gpu") as page:
        assert Path("page.html").stat().st_size < 5_000_000
        assert "of the 2,500 rows of kernels" in page.locator("#kernels").text_content()


def test_the_flame_graph_holds_all_of_a_peak_that_lies_in_many_stacks():
    report = trace(PYTHON, "-c", "import asyncio, decimal, ssl, unittest", env={"PYTHONMALLOC": "malloc"})
    host = report.row("memory", space="host")
    assert sum(row["live_bytes"] for row in report.rows("memory_peak", space="host")) < 0.9 * host["peak_bytes"]
    parts = [row for row in tables_of("capture")["peak_stacks"] if row["space"] == "host"]
    assert sum(row["live_bytes"] for row in parts) == host["peak_bytes"]
    assert {row["rest"] for row in parts} >= {None, "interpreter"}


def test_names_from_the_program_stay_text(browser):
    names = [
        b"</script><script>alert(1)</script>",
        b"</title></pre><img src=x onerror=alert(2)>",
        b"<!--<script>&amp;",
        b"__proto__",
        b"\"'`${x}#?a=%zz",
        b"bad \xff \x1b[2J \xe2\x80\xae",
        "\U0001f600 \u5c42".encode(),
    ]
    trace(PROGRAMS / "named_range", *names)
    with report_page(browser, "capture") as page:
        Path("page.html").read_text(encoding="utf-8")
        walk_views(page)
        show(page, "Layers")
        expected = [name.decode() for name in names[:5]] + [r"bad \xff \x1b[2J \xe2\x80\xae", names[6].decode()]
        assert column(page.locator("#tree"), "Layer") == expected
        assert (page.locator("script").count(), page.locator("img").count()) == (3, 0)


def test_a_program_with_no_steps_or_layers_says_what_is_missing(browser):
    trace("true")
    with report_page(browser, "capture") as page:
        assert page.locator(".tile strong").first.text_content() == "\u2013"
        assert all("Not recorded" in page.locator(card).text_content() for card in ("#slow-layer", "#breakdown"))
        walk_views(page)


def test_a_window_inside_a_step_has_its_timeline_and_the_memory_that_is_held(browser):
    report = trace(PROGRAMS / "calls", "requests", "20000")
    step = report["steps"][5]
    window = ["--from", f"{step['start_ns'] + 1}ns", "--to", f"{step['start_ns'] + step['duration_ns'] - 1}ns"]
    with report_page(browser, "capture", *window) as page:
        assert "No step begins" in page.locator("#breakdown").text_content()
        assert "every recorded block was freed" not in page.locator("main").text_content()
        assert walk_views(page) >= {"timeline", "level"}
    assert len([row for row in page_tables("page.html")["timeline_spans"] if row["name"].startswith("layer.")]) == 32


def test_each_rank_has_its_own_memory_chart_and_caption(browser):
    for rank, calls in enumerate((4096, 20480)):
        report = trace(PROGRAMS / "calls", "requests", str(calls), env={"RANK": rank, "WORLD_SIZE": 2})
    counts = [sum(row["allocations"] for row in report.rows("memory_timeline", space="host", rank=n)) for n in (0, 1)]
    with report_page(browser, "capture") as page:
        assert "2 ranks" in page.locator("#about-ranks").text_content()
        show(page, "Memory")
        for index, rank in enumerate((1, 0)):
            page.locator("#space-host select").select_option(index=index)
            assert page.locator("#space-host option").nth(index).text_content().startswith(f"rank {rank},")
            assert page.locator("#space-host .caption").text_content().startswith(f"{counts[rank]:,} allocations")


def test_a_comparison_names_the_layer_that_changed(browser):
    base = chrome_trace.write(steps_of(20, lambda step, block: 100 + step % 3), "base.json")
    new = chrome_trace.write(steps_of(20, lambda step, block: (150 if block == 1 else 100) + step % 3), "new.json")
    layertrace("diff", base, new, "-o", "gated.html", "--fail-on", "any_layer>10%", status=1)
    with report_page(browser, base, new, command="diff") as page:
        assert Path("gated.html").read_bytes() == Path("page.html").read_bytes()
        assert "layer.1" in page.locator("#verdict").text_content()
        layers = page.locator("#diff_layers")
        first = [column(layers, heading)[0] for heading in ("Layer", "Base", "New", "Change", "Verdict")]
        assert first == ["request/layer.1", "101 us", "151 us", "+49.5%", "worse"]
        assert walk_views(page) == {"bars"}
