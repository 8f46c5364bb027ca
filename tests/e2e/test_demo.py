import re
from pathlib import Path

import pytest

from support.tracing import INFERENCE, SHIM, Report, succeed, text, trace_unchanged


@pytest.fixture
def weights():
    succeed(INFERENCE, "--make-weights", "weights.bin")
    return Path("weights.bin")


def test_finds_the_slow_layer_the_leak_and_the_weights(weights):
    report = trace_unchanged(INFERENCE, weights, "25")

    assert report.summary["complete"] and report.summary["dropped_events"] == 0
    assert [row["name"] for row in report.rows("layers", kind="block")] == [f"layer.{n}" for n in range(8)]
    assert report.rows("findings", code="slow_layer")[0]["subject"] == "request/layer.5"
    assert len(report["steps"]) == 25

    leak = report.row("leaks", kind="growing")
    assert (leak["total_bytes"], leak["count"], leak["bytes_per_step"]) == (25 * 1024, 25, 1024)
    assert "Server::remember_logits" in leak["stack"][0] and leak["stack_complete"]

    assert report.file(weights)["read_bytes"] == weights.stat().st_size
    assert report.file(weights)["read_bytes_per_s"] > 0


def test_the_bare_preload_gives_a_first_screen_that_answers_three_questions(weights):
    succeed(INFERENCE, weights, env={"LD_PRELOAD": SHIM})
    (capture,) = Path().glob("layertrace-inference-*")
    assert capture.name == f"layertrace-inference-{Report(capture)['processes'][0]['pid']}"

    screen = text("report", capture)
    assert len(screen.splitlines()) <= 40
    for answer in (r"layer\.5 takes \d", "40,960 bytes", "remember_logits", r"weights\.bin.* read at .*/s", "not seen"):
        assert re.search(answer, screen)


def test_the_tree_is_cut_at_a_depth_and_averaged_over_captures(weights):
    for capture, requests in (("few", "2"), ("more", "6")):
        succeed(INFERENCE, weights, requests, env={"LD_PRELOAD": SHIM, "LAYERTRACE_OUTPUT": capture})
    few, more, both = (Report(*names).row("layers", path="request") for names in (["few"], ["more"], ["few", "more"]))
    assert both["calls"] == 8
    assert both["mean_ns"] == pytest.approx((few["total_ns"] + more["total_ns"]) / 8, abs=1)

    assert "layer.5" in text("layers", "few", "--depth", "1", "--format", "csv")
    assert "layer.5" not in text("layers", "few", "--depth", "0", "--format", "csv")
