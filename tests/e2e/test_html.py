"""The HTML report, used in a browser as a reader would."""

import re
from pathlib import Path

import pytest

from support.browser import column, figures, follow, opened, report_page, show, tabs, tip, walk_views
from support.cuda_double import TRACES, needs_traces
from support.tracing import INFERENCE, Report, layertrace, succeed, text

LAYERS = [f"layer.{index}" for index in range(8)]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    succeed(INFERENCE, "--make-weights", folder / "weights.bin")
    layertrace("record", "-q", "--cpu", "-o", folder / "capture", "--", INFERENCE, folder / "weights.bin")
    layertrace("report", folder / "capture", "-o", folder / "page.html")
    return folder


def text_figure(capture, table, heading, **wanted):
    """A figure as the text report words it."""
    lines = text("report", capture, "--table", table, "--format", "markdown").splitlines()
    head, _, *rows = ([cell.strip() for cell in line.split("|")] for line in lines if line.startswith("|"))
    head = [name.replace("\\", "") for name in head]
    (row,) = (row for row in rows if all(row[head.index(key)] == value for key, value in wanted.items()))
    return row[head.index(heading)]


def test_the_first_screen_says_what_is_slow_and_links_to_the_evidence(browser, demo):
    report = Report(demo / "capture")
    with opened(browser, demo / "page.html") as page:
        first = page.get_by_role("link", name="request/layer.5 is slower than its peers")
        slow_bar = page.locator("#slow-layer .flagged .bar").first
        assert all(each.bounding_box()["y"] < 600 for each in (first, slow_bar))
        assert page.locator(".tile strong").first.text_content() == str(report.summary["score"])
        assert "did not start CUDA" in page.locator("#not-recorded").text_content()
        assert page.locator("#breakdown .mark").count() == len(report["steps"])

        follow(page, first)
        assert page.locator("#latency .flagged text").first.text_content() == "layer.5"
        show(page, "Overview")
        follow(page, page.get_by_role("link", name="keeps growing"))
        assert "Server::remember_logits" in page.locator("#leaks .stack .own").text_content()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1366), ("dark", 1024)])
def test_every_view_draws_and_fits_a_laptop(browser, demo, scheme, width):
    with opened(browser, demo / "page.html", color_scheme=scheme, viewport={"width": width, "height": 700}) as page:
        assert walk_views(page) == {"bars", "boxes", "columns", "flame", "heat", "level", "timeline"}
        shade = "() => parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
        assert (page.evaluate(shade) < 128) == (scheme == "dark")
        page.locator("#theme").click()
        assert (page.evaluate(shade) < 128) == (scheme == "light")


def test_the_tree_sorts_searches_and_folds(browser, demo):
    report = Report(demo / "capture")
    with opened(browser, demo / "page.html", "#layers") as page:
        tree = page.locator("#tree")
        in_order = ["load", "request", "embed", *LAYERS, "head"]
        assert column(tree, "Layer") == in_order

        tree.get_by_role("button", name="Total").click()
        by_time = sorted(report.rows("layers", parent="request"), key=lambda row: -row["total_ns"])
        assert column(tree, "Layer") == ["request", *(row["name"] for row in by_time), "load"]
        tree.get_by_role("button", name="Total").click()
        assert column(tree, "Layer") == ["load", "request", *(row["name"] for row in reversed(by_time))]
        tree.get_by_role("button", name="Total").click()
        assert column(tree, "Layer") == in_order

        tree.get_by_role("searchbox").fill("LAYER.5 mlp")
        assert column(tree, "Layer") == ["request", "layer.5", "mlp"]
        assert column(tree, "p50")[2] == text_figure(demo / "capture", "layers", "p50_ns", path="request/layer.5/mlp")
        tree.get_by_role("searchbox").fill("")
        tree.get_by_role("button", name="Fold all", exact=True).click()
        assert column(tree, "Layer") == ["load", "request"]
        tree.get_by_role("button", name="Unfold all").click()
        assert column(tree, "Layer") == [row["name"] for row in report["layers"]]


def test_the_keyboard_alone_reaches_rows_and_marks(browser, demo):
    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    with opened(browser, demo / "page.html", "#layers") as page:
        tab_to("#spread svg")
        press("ArrowDown", "ArrowDown")
        title, facts = tip(page)
        assert title == "request/layer.0" and facts["steps"] == "40"

        tab_to("#tree tr")
        press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown", "Enter")
        assert "request/layer.0/attention" in page.locator("#tree .details").text_content()
        press("ArrowLeft", "ArrowLeft")
        assert "attention" not in column(page.locator("#tree"), "Layer")


def test_the_charts_of_layers_show_the_report_s_figures(browser, demo):
    capture = demo / "capture"
    with opened(browser, demo / "page.html", "#layers") as page:
        for card, heading in ("latency", "total_ns"), ("allocated", "heap_allocated_bytes"):
            expected = text_figure(capture, "layers", heading, path="request/layer.5")
            assert figures(page.locator(f"#{card}"))["layer.5"] == expected
        assert page.locator("#heat .cell").count() == 10 * 40
        follow(page, page.locator("#latency .mark", has_text="layer.5"))
        assert list(figures(page.locator("#spread"))) == ["attention", "mlp"]


def test_memory_marks_its_peak_and_a_flame_graph_zooms(browser, demo):
    peak = text_figure(demo / "capture", "memory", "peak_bytes", space="host")
    with opened(browser, demo / "page.html", "#memory") as page:
        assert page.locator("#space-host .peak text").text_content().startswith(f"peak {peak} at")
        assert page.locator("#peak .frame").first.text_content() == f"all, {peak}"
        assert "inference::Server::remember_logits, 40.0 KiB" in page.locator("#growth .frame").all_text_contents()

        page.locator("#peak").get_by_role("searchbox").fill("read_matrix")
        assert page.locator("#peak [role=status]").text_content().startswith("7.75 MiB")
        box = page.locator("#peak .frame", has_text="load_model")
        before = box.bounding_box()["width"]
        box.click()
        assert box.bounding_box()["width"] > before


def test_a_subject_opens_its_own_view_and_a_table_stands_alone(browser, demo):
    with report_page(browser, demo / "capture", command="io") as page:
        assert page.locator("main").get_attribute("data-view") == "files"
        assert column(page.locator("#files"), "File")[0].endswith("weights.bin")
    with report_page(browser, demo / "capture", "--table", "layers", "--sort", "self_ns", "--top", "3") as page:
        assert tabs(page) == ["Tables"]
        expected = Report(demo / "capture", "--sort", "self_ns", "--top", "3")["layers"]
        assert column(page.locator("#table"), "path") == [row["path"] for row in expected]


def test_without_scripts_or_with_damaged_data_it_shows_the_text_report(browser, demo):
    damaged = re.sub(r'(octet-stream">\n.{40}).{8}', r"\1AAAAAAAA", (demo / "page.html").read_text())
    Path("damaged.html").write_text(damaged)
    for path, scripts in (demo / "page.html", False), (Path("damaged.html").resolve(), True):
        page = browser.new_page(java_script_enabled=scripts)
        page.goto(path.as_uri())
        if scripts:
            page.get_by_text("an undamaged file").wait_for()
        assert text("report", demo / "capture") in page.locator("#plain").text_content()
        assert page.locator("#plain").is_visible()
        page.close()


@needs_traces
def test_a_real_gpu_trace_has_kernels_a_roofline_and_a_timeline_that_zooms(browser):
    path = TRACES / "h100-bert-small.json.gz"
    report = Report(path)
    with report_page(browser, path) as page:
        assert "launch-bound" in page.locator(".tiles").text_content()
        assert walk_views(page) >= {"bars", "roofline", "timeline"}

        show(page, "GPU")
        kernels = page.locator("#kernels")
        kernels.get_by_role("button", name="Calls").click()
        assert column(kernels, "Calls") == [str(n) for n in sorted(row["calls"] for row in report["kernels"])[::-1]]
        kernels.get_by_role("searchbox").fill("flash")
        assert column(kernels, "Class") == ["attention"]
        assert "989 TFLOP/s" in page.locator("#roofline").text_content()

        canvas, in_view = page.locator("#timeline canvas"), page.locator("#timeline [role=status]")
        picture = "canvas => canvas.toDataURL()"
        whole, before = in_view.text_content(), canvas.evaluate(picture)
        canvas.hover()
        page.keyboard.down("Control")
        page.mouse.wheel(0, -100)
        page.keyboard.up("Control")
        in_view.filter(has_not_text=whole).wait_for()
        assert canvas.evaluate(picture) != before
        page.get_by_role("button", name="Show all").click()
        assert in_view.text_content() == whole

        canvas.focus()
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        assert tip(page)[1]["kind"] == "kernel" and in_view.text_content().endswith("us in view")


@needs_traces
def test_a_job_of_several_ranks_has_a_view_of_them(browser):
    with report_page(browser, *(TRACES / f"v100-dlrm-8rank/rank{rank}.json.gz" for rank in (0, 1))) as page:
        walk_views(page)
        show(page, "Ranks")
        assert all(column(page.locator(card), "Rank") == ["0", "1"] for card in ("#rank_totals", "#ranks"))
        assert page.locator("#rank_layers .cell").count() > 2
