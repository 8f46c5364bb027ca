"""SQLite and Parquet, and the SQL that comes with them."""

import json
import re
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import duckdb
import pytest

from support.cuda_double import TRACES, needs_traces
from support.exports import SUMMARIES, assert_summaries_match, export, gpu_pid, job, needs_arrow
from support.tracing import LAYERTRACE, PROGRAMS, ROOT, SHIM, Report, run, succeed, text, trace

pytest_plugins = ["support.exports"]


def rows(database, sql):
    cursor = database.execute(sql)
    return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor.fetchall()]


def views_of(folder):
    database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    database.execute(f"SET VARIABLE export = '{folder}'")
    database.execute((ROOT / "docs/sql/duckdb.sql").read_text())
    return database


def parquet(*arguments):
    shutil.rmtree("out", ignore_errors=True)
    export(*arguments, "--format", "parquet", "-o", "out")
    return views_of("out")


@pytest.fixture(scope="module")
def kept_parquet(kept):
    export(kept, "-o", kept.with_suffix(".parquet"))
    return views_of(kept.with_suffix(".parquet"))


def summaries(database):
    return [rows(database, path.read_text()) for path in SUMMARIES]


def flat(table):
    """With each stack as the text that it is in SQL."""
    return [{key: "\n".join(cell) if isinstance(cell, list) else cell for key, cell in row.items()} for row in table]


def tables_of(report):
    return {name: flat(table) for name, table in report.items() if name != "schema_version" and table}


def bag(table, without=()):
    return Counter(tuple(sorted((key, cell) for key, cell in row.items() if key not in without)) for row in table)


def queried(*arguments, table):
    return flat(json.loads(text("query", "--format", "json", *arguments, f"SELECT * FROM {table}"))["query"])


def test_sqlite_has_every_table_of_the_report(kept):
    assert "incomplete" in export(kept, "-o", "out.sqlite", "--no-events")
    database = sqlite3.connect("out.sqlite")
    assert rows(database, "PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    for name, table in tables_of(Report(kept)).items():
        assert rows(database, f"SELECT * FROM {name}") == table, name
    listed = {row["name"] for row in rows(database, "SELECT name FROM tables")}
    assert listed == {row["name"] for row in rows(database, "SELECT name FROM sqlite_master")} - {"_texts"}
    assert not any(name.endswith("_events") for name in listed)


def test_sqlite_has_the_raw_events_that_a_query_has(demo, kept):
    of_gpu = (kept, "--process", str(gpu_pid(kept)))
    of_host = (demo, "--from", f"{Report(demo)['steps'][2]['start_ns']}ns")
    for arguments, tables in ((of_host, "allocation free range"), (of_gpu, "gpu api"), ((demo,), "file")):
        export(*arguments, "-o", "out.db")
        for table in (f"{name}_events" for name in tables.split()):
            found = rows(sqlite3.connect("out.db"), f"SELECT * FROM {table}")
            assert found and bag(found, ["stack_id"]) == bag(queried(*arguments, table=table), ["stack_id"]), table


@needs_arrow
def test_parquet_has_every_table_and_the_shipped_sql_gives_the_reports_figures(kept, kept_parquet):
    report, database = Report(kept), kept_parquet
    for name, table in tables_of(report).items():
        assert rows(database, f"FROM report('{name}')") == table, name
    assert_summaries_match(report, *summaries(database))
    found = rows(database, "SELECT * EXCLUDE (host, process, stack_id) FROM gpu_events")
    assert bag(found) == bag(queried(kept, table="gpu_events"), ["stack", "stack_id"])
    assert rows(database, "SELECT DISTINCT process = pid::VARCHAR AS same FROM file_events") == [{"same": True}]


@needs_arrow
def test_the_shipped_sql_follows_a_window(demo):
    steps = Report(demo)["steps"]
    start, end = (f"{step['start_ns'] + step['duration_ns'] // 2}ns" for step in (steps[1], steps[4]))
    for arguments in ((demo,), (demo, "--from", start, "--to", end)):
        assert_summaries_match(Report(*arguments), *summaries(parquet(*arguments)))


@needs_arrow
@needs_traces
@pytest.mark.parametrize("name", ["b300-sglang-qwen3-moe-graph.json.gz", "v100-dlrm-8rank"])
def test_the_shipped_sql_on_real_traces(name):
    assert_summaries_match(Report(TRACES / name), *summaries(parquet(TRACES / name)))


@needs_arrow
def test_many_row_groups_lose_no_row():
    host = trace(PROGRAMS / "calls", "heap", "600000").row("memory", space="host")
    database = parquet("capture")
    sql = "SELECT count(*), sum(bytes) FROM events('allocation_events') WHERE space = 'host'"
    assert database.execute(sql).fetchone() == (host["allocations"], host["allocated_bytes"])
    assert database.execute("SELECT max(row_group_id) FROM parquet_metadata('out/free_events/*/*/*')").fetchone()[0] > 1


@needs_arrow
def test_machines_that_export_alone_add_up_to_the_whole_job():
    whole = Report(job(("a", "b", "c")))
    for rank in range(3):
        export(f"job/rank{rank}.json", "--format", "parquet", "-o", "shared", "--append")
    database = views_of("shared")
    assert_summaries_match(whole, *summaries(database))
    sql = "SELECT host, rank, count(DISTINCT step), count(layer), sum(duration_ns) FROM gpu_events GROUP BY ALL"
    assert sorted(database.execute(sql).fetchall()) == [
        (host, rank, 3, 66, 66 * (7000 + 1000 * rank)) for rank, host in enumerate("abc")
    ]
    files = sorted(Path("shared").rglob("*"))
    assert "already holds this run" in export("job/rank1.json", "--format=parquet", "-oshared", "--append", status=2)
    assert sorted(Path("shared").rglob("*")) == files


@needs_arrow
def test_any_host_name_is_one_folder_and_reads_back():
    hosts = ["../../up", "a=b/c%41 'd'*", "", "7", "x" * 300 + "1", "x" * 300 + "2", "7"]
    database = parquet(job(hosts))
    assert {path.name for path in Path().iterdir()} == {"job", "out"}
    assert {len(path.parts) for path in Path("out/gpu_events").rglob("*.parquet")} == {5}
    found = database.execute("SELECT DISTINCT rank, host, process FROM gpu_events ORDER BY rank").fetchall()
    assert [host for _, host, _ in found[:4]] == [*hosts[:2], None, "7"]
    assert len({(host, process) for _, host, process in found}) == len(hosts)


@needs_arrow
def test_the_manuals_queries_run_and_find_something(kept_parquet):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/many-machines-sql.md").read_text(), re.S)
    assert queries
    for sql in queries:
        assert kept_parquet.execute(sql).fetchall(), sql


def test_without_arrow_only_parquet_is_refused(demo):
    Path("bin").mkdir()
    alone = shutil.copy(LAYERTRACE, "bin")
    assert not re.search("arrow|parquet", succeed("readelf", "-d", alone, SHIM))
    done = run(alone, "export", demo, "--format", "parquet", "-o", "out")
    assert done.returncode == 2 and b"Apache Arrow" in done.stderr and b"tools/build" in done.stderr
    assert not Path("out").exists()
    succeed(alone, "export", demo, "-o", "out.sqlite")
