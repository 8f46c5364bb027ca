"""SQL over the report's tables and the raw events."""

import csv
import io
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from support.chrome_trace import annotation, call, kernel, launches, operator, write
from support.cuda_double import TRACES, double_env, needs_double, needs_traces
from support.toolkit import built
from support.tracing import (
    LAYERTRACE,
    PROGRAMS,
    ROOT,
    Report,
    layertrace,
    preloaded,
    refusal,
    run,
    succeed,
    text,
    trace,
)

pytest_plugins = ["support.exports"]


def rows(*arguments):
    return json.loads(text("query", "--format", "json", *arguments))["query"]


def values(*arguments):
    return [tuple(row.values()) for row in rows(*arguments)]


@pytest.fixture
def small():
    return write(launches(3))


def inside(path):
    return f"(layer = {path} OR substr(layer, 1, length({path}) + 1) = {path} || '/')"


# For each, the same figures from the raw events and from the report.
SUMS = {
    "allocations": (
        "space, count(*), sum(bytes) FROM allocation_events GROUP BY 1",
        "space, allocations, allocated_bytes FROM memory WHERE allocations",
    ),
    "frees": (
        "space, sum(how = 'freed') a, sum(how = 'unmatched') b FROM free_events GROUP BY 1 HAVING a + b",
        "space, frees, unmatched_frees FROM memory WHERE frees + unmatched_frees",
    ),
    "step_memory": (
        "step, space, sum(bytes) FROM allocation_events WHERE step >= 0 GROUP BY pid, step, space",
        "step, space, allocated_bytes FROM step_memory WHERE allocations",
    ),
    "files": (
        "path, total(bytes * (action = 'read')), total(bytes * (action IN ('write', 'flush'))), sum(failed) "
        "FROM file_events GROUP BY 1",
        "path, read_bytes, write_bytes, errors FROM files",
    ),
    "ranges": (
        "layer, count(*), sum(partial), sum(total_ns) FROM range_events GROUP BY 1",
        "path, calls - ifnull(replays, 0) n, partial_calls, total_ns FROM layers WHERE n",
    ),
    "operators": (
        "name, input_shapes, count(*), sum(flops) FROM operator_events GROUP BY 1, 2, input_types",
        "name, input_shapes, calls, flops FROM operators WHERE calls",
    ),
    "marks": ("name, count(*), min(time_ns) FROM mark_events GROUP BY 1, domain", "name, count, first_ns FROM marks"),
    "api": (
        "name, count(*), sum(duration_ns), sum(error NOT IN (0, 600)) FROM api_events GROUP BY 1",
        "name, calls, total_ns, errors FROM api_calls",
    ),
    "libraries": (
        "function, shape, count(*), sum(duration_ns) FROM library_events GROUP BY 1, 2",
        "function, shape, sum(calls) n, sum(host_ns) FROM library_calls GROUP BY 1, 2 HAVING n",
    ),
    "kernels": (
        "name, grid, sum(NOT failed), sum(duration_ns), sum(launch_ns) FROM gpu_events WHERE kind = 'kernel' "
        "GROUP BY 1, 2",
        "name, grid, sum(calls), sum(total_ns), sum(launch_ns) FROM kernels GROUP BY 1, 2",
    ),
    "copies": (
        "direction, sum(copies), total(bytes), sum(duration_ns) FROM gpu_events WHERE kind = 'copy' GROUP BY 1",
        "direction, calls, total_bytes, total_ns FROM copies",
    ),
    "steps": (
        "step, sum(kind = 'kernel'), union_ns(start_ns, duration_ns) FROM gpu_events WHERE step >= 0 GROUP BY pid, 1",
        "index, kernels, gpu_ns FROM steps WHERE gpu_ns",
    ),
    "blocks": (
        "path, sum(ns) FROM layers, (SELECT layer, sum(duration_ns) ns FROM gpu_events WHERE kind = 'kernel' "
        f"GROUP BY 1) WHERE kind = 'block' AND {inside('path')} GROUP BY 1",
        "path, kernel_ns FROM layers WHERE kind = 'block' AND kernel_ns",
    ),
}


def assert_sums_agree(*arguments, nonempty):
    """In one query, so that the capture is read once."""
    parts = []
    for subject, sides in SUMS.items():
        for side, select in enumerate(sides):
            width = len(re.split(r",(?![^(]*\))", select.split(" FROM ")[0]))
            parts.append(f"SELECT '{subject}', {side}, *{', NULL' * (5 - width)} FROM (SELECT {select})")
    found = {subject: (Counter(), Counter()) for subject in SUMS}
    for subject, side, *figures in values(*arguments, " UNION ALL ".join(parts)):
        found[subject][side][tuple(figures)] += 1
    for subject, (raw, reported) in found.items():
        assert raw == reported, subject
        assert raw or subject not in nonempty.split(), subject


def test_every_table_of_the_report_reads_back_as_it_is(demo):
    report = Report(demo)
    del report["schema_version"]
    for table in (name for name in report if report[name]):
        assert rows(demo, f"SELECT * FROM {table}") == report[table], table


def test_host_events_add_up_to_the_report(demo):
    assert_sums_agree(demo, nonempty="allocations frees step_memory files ranges")
    steps = Report(demo)["steps"]
    start, end = (f"{step['start_ns'] + step['duration_ns'] // 2}ns" for step in (steps[1], steps[4]))
    assert_sums_agree(demo, "--from", start, "--to", end, nonempty="allocations frees step_memory ranges")


def test_marks_and_launches_without_cupti_add_up():
    trace(PROGRAMS / "plugin_host", "libcuda_on_stand_in.so")
    trace(PROGRAMS / "nvtx_forms")
    assert_sums_agree("capture", nonempty="marks api kernels copies")
    assert values("capture", "SELECT DISTINCT start_ns, duration_ns, stream FROM gpu_events") == [(None, None, None)]


@needs_double
@pytest.mark.parametrize("way", ["eager", "graph"])
def test_gpu_events_add_up_and_join_their_calls(way):
    trace(built(PROGRAMS / "gpu_model"), way, env=double_env())
    assert_sums_agree("capture", nonempty="api kernels steps blocks ranges")
    joined = "gpu_events g LEFT JOIN api_events a USING (pid, correlation) WHERE kind = 'kernel' AND g.step > 0"
    found = values("capture", f"SELECT DISTINCT a.name LIKE '%Launch%', a.step = g.step, a.tid = g.tid FROM {joined}")
    assert found == [(1, 1, 1)]


@needs_traces
@pytest.mark.parametrize(
    ("name", "options", "nonempty"),
    [
        ("h100-bert-small.json.gz", [], "kernels api operators libraries ranges blocks"),
        ("rtx2080ti-resnet-train-30steps.json.gz", ["--to", "8s"], "kernels copies steps"),
        ("t4-cupy-power-iteration.sqlite.gz", [], "kernels api copies ranges"),
    ],
)
def test_real_traces_add_up(name, options, nonempty):
    assert_sums_agree(TRACES / name, *options, nonempty=nonempty)


@needs_double
def test_the_recipes_give_rows(demo):
    trace(built(PROGRAMS / "gpu_model"), "eager", env=double_env())
    recipes = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/query.md").read_text(), re.S)
    assert recipes
    for recipe in recipes:
        assert rows(demo, "capture", recipe), recipe


def test_each_event_has_its_times_step_and_layer():
    events = []
    for step in range(3):
        start = 100 * step
        events += [annotation(f"request {step + 7}", start, 50), operator("aten::relu", start + 5, 10, [[4]])]
        events += [call(start + 6, step + 1), kernel(start + 60, step + 1, dur=5 + step)]
    write(events)
    sql = "SELECT start_ns, duration_ns, launched_ns, launch_ns, step, layer, stream, bytes FROM gpu_events"
    expected = (160_000, 6000, 106_000, 2000, 1, "request */aten::relu", 7, None)
    assert values("trace.json", sql)[1] == expected
    assert values("trace.json", "--from", "150us", "--to", "190us", sql)[0][:2] == expected[:2]
    assert values("trace.json", "SELECT name, self_ns FROM range_events WHERE step = 2 ORDER BY start_ns") == [
        ("request 9", 40_000),
        ("aten::relu", 10_000),
    ]
    assert values("trace.json", "SELECT count(*) FROM gpu_events NATURAL JOIN (SELECT 1 AS step)") == [(1,)]


def test_process_chooses_events():
    trace("sh", "-c", "cat /etc/passwd; wc /etc/group; true")
    sql = "SELECT DISTINCT path FROM file_events WHERE action = 'read' AND path IN ('/etc/passwd', '/etc/group')"
    assert values("capture", "--process", "wc", sql) == [("/etc/group",)]


def test_a_stack_is_text_in_sql_and_frames_in_json(demo):
    sql = "SELECT count(*), site, stack FROM allocation_events WHERE stack LIKE '%remember_logits%' AND bytes = 1024"
    ((count, site, stack),) = values(demo, sql)
    assert count == 8 and "remember_logits" in site and any(frame.startswith("main") for frame in stack[1:])


def test_functions():
    numbers = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n WHERE x < 1000) SELECT "
    figures = "median(x), percentile(x, 0), percentile(x, 99.9), percentile(x / 4.0, 100), median(NULL), "
    assert values(numbers + figures + "round(stddev(x), 3), union_ns(-2 * x, 3), sum(x REGEXP '^9+$') FROM n") == [
        (500, 1, 999, 250.0, None, 288.819, 2001, 3)
    ]


def test_units_are_kept_only_where_they_are_sure(small):
    def shown(sql):
        return re.split(r"\s\s+", text("query", small, sql).splitlines()[1].strip())

    sql = "SELECT total_ns AS t, sum(k.total_ns), total_ns / 1000, 2 * total_ns AS twice_ns, stack FROM kernels k"
    assert shown(sql) == ["15.0 us", "15.0 us", "15", "30.0 us", "-"]
    assert shown("SELECT max(total_ns) / max(calls), 3 AS bytes_per_ns FROM kernels") == ["5000", "3"]
    assert shown("SELECT total_ns FROM kernels UNION SELECT calls FROM kernels") == ["3"]


def test_text_stops_at_fifty_rows_unless_there_is_a_limit():
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n"
    *_, last, note = text("query", endless).splitlines()
    assert last.strip() == "50" and "more rows" in note
    assert text("query", endless + " LIMIT 60").split()[-1] == "60"
    assert values("--top", "2", endless) == [(1,), (2,)]


def test_names_and_values_stay_text():
    names = [b"\x1b[2J\x07", b"=1+1", b"'); DROP TABLE layers; --", b'a,"b"\nc', b"<b>|x|</b>", b"bad \xff byte"]
    trace(PROGRAMS / "named_range", *names)
    sql = 'SELECT name AS "a,""\x1b|", layer, layer FROM range_events ORDER BY start_ns'
    found = rows("capture", sql)
    assert list(found[0]) == ['a,"\x1b|', "layer", "layer:2"]
    assert [row['a,"\x1b|'] for row in found] == [name.decode(errors="replace") for name in names]
    table = list(csv.reader(io.StringIO(text("query", "capture", "--format", "csv", sql))))
    assert [row[0] for row in table[:3]] == [r'a,"\x1b|', r"\x1b[2J\x07", "'=1+1"] and len(table) == 7
    markdown = text("query", "capture", "--format", "markdown", sql)
    assert "<b>" not in markdown and "\x1b" not in markdown + text("query", "capture", sql)
    assert values("SELECT x'00ff', 1e999, NULL, ''") == [("00ff", float("inf"), None, "")]
    assert "\x1b" not in refusal("query", "SELECT \x1b[2J")


def test_pasted_sql(small):
    sql = "\ufeff-- it's; a note\r\nSELECT\u00a0count(*) n, ';\u00a0' /* ; */ s\r\n"
    sql += "FROM STEPS WHERE index > 0;; -- end\r\n"
    assert values(small, sql) == [(2, ";\u00a0")]
    assert values(small, "-- a note\nSELECT 1") == values("--", small, "--note\nSELECT 1") == [(1,)]
    for encoding in ("utf-8", "utf-16-le"):
        done = layertrace("query", small, "--format", "csv", "-", input=sql.encode(encoding), stdin=None)
        assert done.stdout.startswith(b"n,s\n2,")


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("SELECT * FROM kernel", "did you mean kernels"),
        ("SELECT k.nmae FROM kernels k", "did you mean name"),
        ("SELECT duration FROM gpu_events", "did you mean duration_ns"),
        ('SELECT * FROM kernels WHERE name = "gemm"', "single quotes"),
        ("SELECT \u2018a\u2019", "curly"),
        ("SELECT meidan(1)", "did you mean median"),
        ("SELECT percentile(1, 101)", "from 0 to 100"),
        ("SELECT median('a')", "need numbers"),
        ("SELECT 1 REGEXP '('", "POSIX"),
        ("SELECT rowid FROM kernels", "no such column"),
        ("SELECT ?", "parameter"),
        ("SELECT 1; SELECT 2", "more than one"),
        (" ; ", "empty"),
        ("SELECT * FROM kernels", "needs a capture"),
        (".", "must be the SQL"),
    ],
)
def test_mistakes_are_explained(sql, advice):
    assert advice in refusal("query", sql)


def test_a_mistake_is_pointed_at_before_any_capture_is_read():
    _, line, caret, _ = refusal("query", "absent", "SELECT '\u00e9',\n  '\u00e9', cals FROM kernels").splitlines()
    assert "line 2" in line and line[caret.index("^") :].startswith("cals")


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "PRAGMA query_only = OFF",
        "WITH a AS (SELECT 1) DELETE FROM kernels",
        "SELECT load_extension('./other')",
        'SELECT look_up(0, 99999) FROM "kernels rows"',
    ],
)
def test_a_query_can_only_read(small, sql):
    assert re.search("only read|not authorized|no such", refusal("query", small, sql))
    assert os.listdir() == [small]


def test_a_damaged_capture_is_said_to_be(small):
    Path(small).write_text(Path(small).read_text()[:-100])
    assert b"incomplete" in layertrace("query", small, "SELECT count(*) FROM gpu_events").stderr


def test_tables_lists_raw_events():
    assert re.search(r"lifetime_ns +ns", text("tables", "free_events"))
    assert values("SELECT unit FROM columns WHERE table_name = 'free_events' AND name = 'bytes'") == [("bytes",)]


def test_only_the_rows_that_are_read_are_kept_and_not_in_memory():
    succeed(PROGRAMS / "calls", "heap", "2000000", env=preloaded("capture"))
    sql = "SELECT time_ns, bytes, space FROM allocation_events"
    done = run("sh", "-c", 'ulimit -d 100000; exec "$@"', "sh", LAYERTRACE, "query", "capture", "-o", "out.csv", sql)
    assert done.returncode == 0, done.stderr
    assert Path("out.csv").read_bytes().count(b"\n") > 1_000_000

    def with_a_full_disk(sql):
        return run("sh", "-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh", LAYERTRACE, "query", "capture", sql)

    assert with_a_full_disk("SELECT count(*) FROM allocation_events WHERE bytes > 0").returncode == 0
    done = with_a_full_disk("SELECT * FROM allocation_events, free_events")
    assert done.returncode == 2 and b"TMPDIR" in done.stderr
