from support.tracing import PROGRAMS, trace, trace_unchanged


def test_every_form_of_range_is_recorded_with_no_variable_set():
    report = trace_unchanged(PROGRAMS / "nvtx_forms")
    assert {row["path"]: (row["domain"], row["calls"]) for row in report["layers"]} == {
        "outer": (None, 1),
        "outer/registered": ("engine", 1),
        "outer/wide \u00e9\u4e16\U0001f600": (None, 1),
        "outer/direct wide": (None, 1),
        "outer/from a library": ("library", 1),
        "in flight": (None, 2),
        "registered": ("engine", 1),  # in a forked child, through its parent's handles
    }
    assert {(row["domain"], row["name"]) for row in report["marks"]} == {(None, "mark"), ("engine", "registered")}
    assert report.rows("threads", name="a name too long for the kernel")
    assert not report.codes("warning", "error")

    slept = report.row("layers", name="direct wide")["total_ns"]
    assert 20_000_000 <= slept <= report.row("layers", name="outer")["total_ns"] <= report.summary["wall_ns"]


def test_another_tool_keeps_its_place():
    report = trace(PROGRAMS / "named_range", "layer", env={"NVTX_INJECTION64_PATH": "/opt/other/tool.so"})
    assert report["layers"] == []
    assert "/opt/other/tool.so" in report.row("diagnostics", code="other_nvtx_tool")["message"]
    assert "no_ranges" not in report.codes()
