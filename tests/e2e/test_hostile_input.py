"""Inputs that are made to exhaust or misuse the reader, tried under caps on memory and processor time."""

import json
import os
import re
import resource
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import pytest

from support import forge, tracing
from support.chrome_trace import annotation, launches, text_of, write
from support.forge import FRAME, FREE, POP, PUSH, Record, define, string
from support.tracing import LAYERTRACE, ROOT, Report, layertrace, run, succeed

MOST_BYTES = 512 << 20
MOST_CPU_SECONDS = 10
KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i AS start, i + 1 AS end FROM n"
FAULTS = sorted(ROOT.glob("tests/fuzz/faults/*"))


def caps():
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))


def report(path):
    return json.loads(layertrace("report", path, "--format", "json", preexec_fn=caps).stdout)


def refusal(path):
    return tracing.refusal("report", path, preexec_fn=caps)


def errors(tables):
    return " ".join(row["message"] for row in tables["diagnostics"] if row["severity"] == "error")


def system_calls(*arguments):
    """Those that name a file, with any program that is started."""
    succeed("strace", "-f", "-qq", "-o", "calls.txt", "-e", "trace=%file,%network", LAYERTRACE, *arguments)
    return Path("calls.txt").read_text().splitlines()


def deeds(calls):
    """What runs, makes, removes or connects to anything, apart from the start of layertrace itself."""
    deed = r"^\d+ +(exec|mkdir|mknod|rename|unlink|link|symlink|connect|socket)|O_CREAT|O_WRONLY|O_RDWR"
    return [call for call in calls[1:] if re.search(deed, call)]


# ---- Captures


def test_chunks_that_decode_to_gigabytes():
    records = 100_000
    payload = forge.events_payload([Record(FREE, 1, (0,) * 32)] * records)
    lanes = [forge.chunk(payload, lane, records=records, calls=records, times=(1, 1)) for lane in range(1, 200)]
    Path("bomb.ltcap").write_bytes(b"".join(lanes))
    assert "bomb.ltcap expands to over 1024 times its size" in refusal("bomb.ltcap")


@pytest.mark.parametrize("kind", [0, forge.SYMBOLS])
def test_chunks_that_claim_to_unpack_to_gigabytes(kind):
    chunks = b"".join(forge.chunk(b"x", lane, records=1, kind=kind, unpacked=60 << 20) for lane in range(2, 200))
    assert "expands to over" in refusal(forge.write([], [Record(FREE, 1, (16,))], chunks))


def test_a_name_may_reach_its_limit_but_not_pass_it():
    calls = [Record(PUSH, 1, (0, 1)), Record(POP, 9, (0,))]
    assert len(report(forge.write([string(1, "n" * 2**18)], calls))["layers"][0]["path"]) == 2**18
    path = forge.write([string(1, "n" * (2**18 + 1))], calls)
    assert "has a name of more than 262144 bytes" in refusal(path)
    layertrace("report", path, env={"LAYERTRACE_INPUT_LIMITS": "off"})


def test_a_stack_may_reach_its_limit_but_not_pass_it():
    assert len(report(forge.leak_from("lib", "f", depth=8192))["leaks"][0]["stack"]) == 8192
    assert "has a stack of more than 8192 frames" in refusal(forge.leak_from("lib", "f", depth=8193))


def test_an_address_with_endless_inlining():
    symbols = {"identity": "build-id:00", "addresses": [{"frames": [{"line": 1}] * 1025}]}
    more = forge.chunk(forge.flatbuffer("symbols.fbs", symbols), kind=forge.SYMBOLS)
    assert "more than 1024 inlined calls" in refusal(forge.write([], [Record(FREE, 1, (16,))], more))


def test_large_ids_take_no_room_and_keep_their_meaning():
    far = 4_000_000
    defined = forge.definitions(string(far, "far"), string(2**60, "further"), define(FRAME, far, 0, 0))
    calls = [Record(PUSH, 1, (0, far)), Record(PUSH, 2, (0, 2**60))]
    lanes = [(forge.events_payload(records), len(records)) for records in (defined, calls)]
    chunks = [
        forge.chunk(payload, lane, stream, records)
        for stream in range(40)
        for lane, (payload, records) in enumerate(lanes)
    ]
    Path("ids.ltcap").write_bytes(b"".join(chunks))
    assert [row["path"] for row in report("ids.ltcap")["layers"]] == ["far", "far/further"]


@pytest.mark.parametrize(
    ("block", "size", "cause"), [(72, 2**30, "damaged"), (4096, 2**33, "more than 1048576 blocks")]
)
def test_a_sparse_spool_with_countless_blocks(block, size, cause):
    Path("a.ltspool").write_bytes(b"LTSPOOL\n" + struct.pack("<III", 1, 4096, block))
    os.truncate("a.ltspool", size)
    assert cause in refusal("a.ltspool")


def doubling(times):
    """Mangled types, each of which holds the one before it twice."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    ids = [(digits[n // 36] if n >= 36 else "") + digits[n % 36] for n in range(times)]
    return "1AIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in ids)


def test_mangled_names_that_double_in_size_stay_mangled():
    def shown(name):
        return report(forge.leak_from("lib", name))["leaks"][0]["stack"][0]

    assert shown("_Z1f" + doubling(1)).startswith("f(A<int, int>, A<A<int, int>, A<int, int> >)")
    # The second is searched for a parameter pack, which prints nothing.
    for name in ("_Z1f" + doubling(60), f"_Z1fDpFv{doubling(60)}E"):
        assert shown(name).startswith(name)


@pytest.mark.parametrize("kind", ["pipe", "terminal", "program"])
def test_what_a_capture_names_is_never_run_and_only_a_regular_file_is_opened(kind, request):
    module = Path("module").resolve()
    if kind == "pipe":
        os.mkfifo(module)
    elif kind == "terminal":
        ends = os.openpty()
        request.addfinalizer(lambda: [os.close(end) for end in ends])
        module.symlink_to(os.ttyname(ends[1]))
    else:
        module.write_text("#!/bin/sh\ntouch ran\n")
        module.chmod(0o755)
    calls = system_calls("leaks", "--retained", forge.leak_from(module, "f", build_id="../../../.."))
    assert deeds(calls) == [] and not any("../.." in call for call in calls)
    assert any(f'"{module}"' in call and " open" in call for call in calls) == (kind == "program")


def test_a_module_among_the_kernels_files_is_not_opened():
    calls = system_calls("leaks", "--retained", forge.leak_from("/proc/self/comm"))
    assert [call.split("(")[0].split()[-1] for call in calls if "/proc/self/comm" in call] == ["statfs"]


def test_a_module_whose_debug_information_links_to_a_pipe():
    Path("f.s").write_text(
        f""".text
        f: .fill 16, 1, 0x90
        .section .gnu_debugaltlink
        .asciz "{Path("pipe").resolve()}"
        .byte 1, 2, 3, 4
        .section .debug_abbrev  # a unit with its addresses, and a directory whose name is in the other file
        .byte 1, 0x11, 1, 0x11, 1, 0x12, 1, 0, 0
        .byte 2, 0x2e, 0, 0x11, 1, 0x12, 1, 3, 0xa1, 0x3e, 0, 0, 0
        .section .debug_info
        .long 2f - 1f
        1: .short 4
        .long 0
        .byte 8, 1
        .quad f, f + 16
        .byte 2
        .quad f, f + 16
        .long 0
        .byte 0
        2:
        """
    )
    succeed("gcc", "-shared", "-nostdlib", "-Wl,--build-id=0xabcdef01,-Ttext=0x1000", "f.s", "-o", "module.so")
    os.mkfifo("pipe")
    capture = forge.leak_from(Path("module.so").resolve(), "exported", "abcdef01")
    assert report(capture)["leaks"][0]["stack"][0].startswith("exported")


def test_packing_writes_only_its_output():
    capture = forge.leak_from("../../outside", "f")
    (draft, renaming, _) = deeds(system_calls("pack", capture, "-o", "packed.ltcap"))
    assert '"packed.ltcap.' in draft and "O_EXCL" in draft and '"packed.ltcap"' in renaming
    assert Report("packed.ltcap").summary["events"] == 1


# ---- Chrome traces


@pytest.mark.parametrize("start", [b'{"traceEvents": []} x', b"SQLite format 3\0\x10\0"], ids=["trace", "export"])
def test_a_compressed_trace_or_export_that_unpacks_to_gigabytes(start):
    Path("bomb.zst").write_bytes(forge.zstd(start) + forge.zstd(bytes(2**24)) * 1000)
    assert "bomb.zst expands to over 1024 times its size" in refusal("bomb.zst")


def test_an_event_that_nests_without_end_costs_only_itself():
    Path("deep.json").write_text(text_of(launches(2)).replace('"args": {}', '"args": ' + "[" * 300_000, 1))
    assert report("deep.json")["summary"][0]["dropped_events"] == 1


def test_a_long_name_above_many_layers():
    events = [annotation("n" * 100_000, 0, 10**6), *(annotation(f"layer.{n}", 10 * n + 1, 5) for n in range(10_000))]
    assert "layers whose paths take more than 268435456 bytes" in refusal(write(events))


def test_ranges_that_nest_without_end():
    tables = report(write([annotation("deeper", n, 10**5 - 2 * n) for n in range(5000)]))
    assert len(tables["layers"]) == 128


# ---- Nsight Systems' exports


def export(*statements, path="run.sqlite"):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA page_size = 512; PRAGMA synchronous = OFF; CREATE TABLE StringIds (id, value);"
            "CREATE TABLE NVTX_EVENTS (start, end, eventType, text); INSERT INTO NVTX_EVENTS VALUES (0, 9, 59, 'a');"
            + ";".join(statements)
        )
    return path


@pytest.mark.parametrize(
    "statements",
    [
        [f"CREATE VIEW {KERNELS} AS {ENDLESS}"],
        [
            f"CREATE VIEW {KERNELS} AS {ENDLESS}",
            "PRAGMA writable_schema = ON",
            "UPDATE sqlite_master SET type = 'table'",
        ],
        [f"CREATE VIEW v AS {ENDLESS}", f"CREATE VIRTUAL TABLE {KERNELS} USING fts4(start, end, content=v)"],
        [f"CREATE TABLE {KERNELS} (a)", f"INSERT INTO {KERNELS} VALUES (9)", f"ALTER TABLE {KERNELS} ADD start AS (a)"],
        [f"CREATE TRIGGER t AFTER INSERT ON NVTX_EVENTS BEGIN {ENDLESS}; END"],
    ],
    ids=["view", "view listed as a table", "virtual table", "computed column", "trigger"],
)
def test_an_exports_own_sql_is_never_run(statements):
    tables = report(export(*statements))
    assert tables["kernels"] == [] and [row["path"] for row in tables["layers"]] == ["a"]


def test_an_export_whose_pages_are_each_used_many_times():
    path = Path(export(f"CREATE TABLE {KERNELS} (start, end)", f"INSERT INTO {KERNELS} VALUES (1, 2)"))
    with closing(sqlite3.connect(path)) as database:
        ((root,),) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [KERNELS])
    data = bytearray(path.read_bytes())
    page = data[512 * (root - 1) : 512 * root]
    for _ in range(8):  # each level has 61 pointers to the one below
        data += page
        below = struct.pack(">I", len(data) // 512)
        page = (struct.pack(">BHHHB", 5, 0, 60, 500, 0) + below + struct.pack(">H", 500) * 60).ljust(500, b"\0")
        page += (below + b"\1").ljust(12, b"\0")
    data[512 * (root - 1) : 512 * root] = page
    struct.pack_into(">I", data, 28, len(data) // 512)
    path.write_bytes(data)
    assert "it holds far more than the file can" in errors(report(path))


def test_an_export_whose_rows_all_default_to_a_long_text():
    rows = f"INSERT INTO StringIds SELECT start FROM ({ENDLESS} LIMIT 20000)"
    long_default = f"ALTER TABLE StringIds ADD value DEFAULT '{'x' * 500_000}'"
    path = export("ALTER TABLE StringIds DROP value", rows, long_default)
    assert "it holds far more than the file can" in errors(report(path))


def test_an_export_with_countless_gpus():
    rows = f"CREATE TABLE {KERNELS} AS SELECT start, end, start AS deviceId FROM ({ENDLESS} LIMIT 1025)"
    assert "work on more than 1024 GPUs" in refusal(export(rows))


def test_nothing_beside_an_export_is_opened_or_made():
    path = export("PRAGMA journal_mode = WAL", path="a ?#%20.sqlite")
    os.mkfifo(f"{path}-journal")
    assert deeds(system_calls("report", path)) == []
    Path("packed.zst").write_bytes(forge.zstd(Path(path).read_bytes()))
    (making, removing) = deeds(system_calls("report", "packed.zst"))
    assert "O_EXCL" in making and making.split('"')[1] in removing
    Path(f"{path}-wal").write_text("changes")
    assert "its latest changes are still in" in errors(report(path))


# ---- What the fuzzers have found


@pytest.mark.parametrize("path", FAULTS, ids=lambda path: path.name)
def test_an_input_that_once_broke_the_analyzer(path):
    for command in (["report", path], ["report", path, "--format", "json"], ["diff", path, path]):
        done = run(LAYERTRACE, *command, preexec_fn=caps)
        assert done.returncode == 0 or (done.returncode == 2 and str(path).encode() in done.stderr), done.stderr
