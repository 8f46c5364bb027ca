"""Samples of what the kernel counts."""

import os
import resource
import shlex
from pathlib import Path

import pytest

from support.tracing import PROGRAMS, PYTHON, SHIM, Report, layertrace, prose, run, trace, trace_unchanged

MIB = 1 << 20
OFTEN = {"LAYERTRACE_SYSTEM_INTERVAL": "1ms"}


def test_samples_show_what_a_program_did_in_a_bounded_table():
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = trace(PROGRAMS / "counters", env=OFTEN)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    total, samples = report.row("system"), report["system_samples"]

    # The shim wrote several chunks and read /proc hundreds of times meanwhile.
    assert (total["read_bytes"], total["read_calls"]) == (20000 * 1000, 20000)
    assert (total["write_bytes"], total["write_calls"]) == (20000 * 10, 20000)
    assert total["includes_children"] is False
    assert 0.15e9 < total["user_ns"] + total["system_ns"] < (sum(after[:2]) - sum(before[:2])) * 1e9
    assert total["voluntary_switches"] >= 250 and total["minor_faults"] > 0
    assert 95 * MIB < total["peak_rss_bytes"] < 112 * MIB

    assert total["samples"] > 300 and 20 < len(samples) <= 201
    for column in ("read_bytes", "user_ns", "minor_faults", "duration_ns"):
        assert samples[0][column] is None and sum(row[column] for row in samples[1:]) == total[column]
    last = samples[-1]
    assert 31 * MIB < last["anonymous_bytes"] < 44 * MIB and 15 * MIB < last["shared_bytes"] < 18 * MIB
    assert last["rss_bytes"] == last["anonymous_bytes"] + last["file_bytes"] + last["shared_bytes"]
    assert 0 < last["ram_available_bytes"] <= last["ram_total_bytes"] - last["ram_used_bytes"]

    late = Report("capture", "--from", f"{samples[-3]['time_ns']}ns").row("system")
    assert late["read_bytes"] == 0 and late["peak_rss_bytes"] < 64 * MIB


def test_each_program_has_its_own_counters_and_reaped_children_are_flagged():
    parent, child, successor = trace(PROGRAMS / "counters", "children")["system"]
    assert (child["read_bytes"], child["includes_children"]) == (7000, False)
    assert (successor["read_bytes"], successor["includes_children"]) == (5000, False)
    assert parent["read_bytes"] >= 10000 and parent["includes_children"]


def test_a_forked_child_is_counted_from_the_fork_and_not_from_its_first_call():
    report = trace(PROGRAMS / "counters", "quiet_child")
    child = report["system"][1]
    assert child["user_ns"] + child["system_ns"] > 0.09e9 and child["duration_ns"] > 0.09e9
    assert 0 < child["cpu_share"] < 1.1
    assert (child["read_bytes"], child["read_calls"], child["write_bytes"]) == (1000, 1, 0)
    for column in ("user_ns", "duration_ns"):
        assert sum(row[column] for row in report.rows("system_samples", pid=child["pid"])) == child[column]

    first = report.rows("system_samples", pid=child["pid"])[0]
    late = Report("capture", "--from", f"{first['time_ns'] - first['duration_ns'] // 2}ns")
    assert late.row("system", pid=child["pid"])["read_bytes"] == 0


def test_sampling_can_be_turned_off_and_a_bad_interval_is_named():
    layertrace("record", "-q", "-o", "off", "--system-interval", "off", "true")
    assert Report("off")["system"] == Report("off")["system_samples"] == []
    assert b"whole number of ms or s" in layertrace("record", "--system-interval", "5", "true", status=2).stderr
    report = trace("true", env={"LAYERTRACE_SYSTEM_INTERVAL": "soon"})
    assert "LAYERTRACE_SYSTEM_INTERVAL" in report.row("diagnostics", code="bad_setting")["message"]
    assert report.row("system")["samples"] == 2


def test_sampling_takes_no_low_descriptor_from_another_thread():
    script = """
import os, threading, time
def allocate():
    while True: bytes(100000)
threading.Thread(target=allocate, daemon=True).start()
numbers, end = set(), time.time() + 0.3
while time.time() < end:
    numbers.add(number := os.open('/dev/null', os.O_RDONLY))
    os.close(number)
print(numbers)
"""
    assert trace_unchanged(PYTHON, "-S", "-c", script, env=OFTEN).row("system")["samples"] > 2


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot and setuid need root")
def test_sampling_outlasts_chroot_setuid_and_closefrom():
    report = trace(PROGRAMS / "confined")
    assert len(report["system"]) == 2
    assert all(row["rss_bytes"] and row["ram_total_bytes"] for row in report["system_samples"])


def test_a_programs_own_seccomp_filter_is_not_tried_and_partial_totals_are_null():
    if "Seccomp_filters" not in Path("/proc/self/status").read_text():
        pytest.skip("this kernel does not count filters")
    report = trace_unchanged(PROGRAMS / "counters", "filtered", env=OFTEN)
    assert report["system_samples"][1]["user_ns"] is not None
    assert report.row("system", user_ns=None, cpu_share=None)["read_bytes"] == 5000


def test_under_a_low_limit_on_descriptors_sampling_holds_none():
    report = trace(
        PROGRAMS / "counters", "briefly", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    )
    assert report.row("system", peak_rss_bytes=None, read_bytes=None)["user_ns"] is not None


def trace_with_mounts(mounts):
    """In a mount namespace of the test's own."""
    if run("unshare", "--mount", "mount", "--bind", ".", "/proc").returncode != 0:
        pytest.skip("mount namespaces are not allowed here")
    program = shlex.quote(str(PROGRAMS / "counters"))
    script = f"{mounts} && LD_PRELOAD={shlex.quote(str(SHIM))} LAYERTRACE_OUTPUT=capture exec {program} briefly"
    done = run("unshare", "--mount", "sh", "-c", script)
    assert (done.returncode, done.stderr) == (0, b"")
    return Report("capture")


def test_without_proc_what_it_would_tell_is_null():
    Path("empty").mkdir()
    row = trace_with_mounts("mount --bind empty /proc").row("system")
    assert row["peak_rss_bytes"] is row["read_bytes"] is row["ram_total_bytes"] is None
    assert row["minor_faults"] is not None


def version_1(limit, usage):
    stat = f"active_file 1\ninactive_file 1\ntotal_inactive_file {30 * MIB}\ntotal_active_file {10 * MIB}\n"
    return {"memory.limit_in_bytes": limit or 9223372036854771712, "memory.usage_in_bytes": usage, "memory.stat": stat}


def version_2(limit, usage):
    stat = f"file {99 * MIB}\ninactive_file {30 * MIB}\nactive_file {10 * MIB}\n"
    return {"memory.max": limit or "max", "memory.current": usage, "memory.stat": stat}


def trace_in_cgroups(membership, folders, available_mib=700):
    files = {"proc/self/cgroup": membership, "proc/self/status": "VmRSS: 5000 kB"}
    files["proc/meminfo"] = f"MemTotal: {1000 * 1024} kB\nMemFree: 1 kB\nMemAvailable: {available_mib * 1024} kB"
    files |= {f"cgroups/{folder}/{name}": value for folder in folders for name, value in folders[folder].items()}
    for path, value in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(f"{value}\n")
    return trace_with_mounts("mount --bind cgroups /sys/fs/cgroup && mount --bind proc /proc")


LIMITED, UNLIMITED = ("cgroup", 500, 100, 400), ("machine", 1000, 300, 700)
CGROUPS = {
    "2, in a namespace": ("0::/", {"": version_2(500 * MIB, 140 * MIB)}, LIMITED),
    "2, with the lowest limit further out": (
        "0::/a/b/c",
        {"a": version_2(500 * MIB, 140 * MIB), "a/b": version_2(600 * MIB, 1), "a/b/c": version_2(None, 1)},
        LIMITED,
    ),
    "2, with a limit above the machine's": ("0::/a", {"a": version_2(2000 * MIB, 1)}, UNLIMITED),
    "2, outside the namespace": ("0::/../b", {"": version_2(500 * MIB, 1)}, UNLIMITED),
    "1, beside 2": (
        "5:cpu,cpuacct:/x\n4:memory:/a\n0::/",
        {"memory": version_1(None, 1), "memory/a": version_1(500 * MIB, 140 * MIB)},
        LIMITED,
    ),
    "1, with only its end mounted": (
        "4:memory:/docker/id/inner",
        {"memory": version_1(600 * MIB, 1), "memory/inner": version_1(500 * MIB, 140 * MIB)},
        LIMITED,
    ),
    "1, with no limit": ("4:memory:/a", {"memory/a": version_1(None, 1)}, UNLIMITED),
}


@pytest.mark.parametrize("name", CGROUPS)
def test_ram_respects_cgroup_limits(name):
    membership, folders, expected = CGROUPS[name]
    row = trace_in_cgroups(membership, folders).row("system")
    assert (row["ram_scope"], *(row[f"ram_{part}_bytes"] / MIB for part in ("total", "used", "available"))) == expected


def test_a_cgroup_has_no_more_available_than_its_machine():
    row = trace_in_cgroups("0::/", {"": version_2(500 * MIB, 140 * MIB)}, available_mib=50).row("system")
    assert row["ram_available_bytes"] == 50 * MIB


@pytest.mark.parametrize(("limit", "used", "is_found"), [(10, 9.5, True), (10, 8.5, False), (900, 890, False)])
def test_nearing_the_limit_is_a_finding_if_the_program_has_a_part_in_it(limit, used, is_found):
    report = trace_in_cgroups("0::/", {"": version_2(limit * MIB, int((used + 40) * MIB))})
    assert len(report.rows("findings", code="low_memory")) == is_found
    assert ("9.50 MiB of the cgroup's limit of 10.0 MiB" in prose("report", "capture")) == is_found
