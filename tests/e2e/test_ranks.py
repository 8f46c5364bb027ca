"""Several ranks and hosts in one report."""

import random
import struct
from pathlib import Path

import pytest

from support.chrome_trace import call, span, write
from support.cuda_double import REPLAY, double_env, needs_double, truth
from support.hosts import move_clock, record_on
from support.server import SERVER
from support.tracing import PYTHON, Report, run, text, trace

SLURM = {"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2, "SLURM_LOCALID": 0}


def torch(rank, ranks=3):
    return {"RANK": rank, "WORLD_SIZE": ranks, "LOCAL_RANK": rank % 2}


def place_of(process):
    return tuple(process[column] for column in ("launcher", "rank", "job_ranks", "local_rank"))


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        (torch(5, 8), ("torch", 5, 8, 1)),
        ({"OMPI_COMM_WORLD_RANK": 2, "OMPI_COMM_WORLD_SIZE": 4, "PMIX_RANK": 2}, ("open_mpi", 2, 4, None)),
        ({"PMI_RANK": 3, "PMI_SIZE": 6, "MPI_LOCALRANKID": 1} | SLURM, ("pmi", 3, 6, 1)),
        ({"PMIX_RANK": 7} | SLURM, ("pmix", 7, None, None)),
        ({"PMIX_RANK": 1} | SLURM, ("slurm", 1, 2, 0)),
        ({"SLURM_PROCID": 0, "SLURM_NTASKS": 8}, (None,) * 4),  # a batch script
        ({"RANK": 4}, (None,) * 4),
        ({"RANK": "1st", "WORLD_SIZE": 4}, (None,) * 4),
        ({"RANK": -1, "WORLD_SIZE": 4} | SLURM, ("slurm", 1, 2, 0)),
        (torch(4, 4), (None,) * 4),
    ],
)
def test_a_rank_comes_from_its_launchers_numbers(variables, place):
    assert place_of(trace(SERVER, env=variables).row("processes")) == place


def test_nothing_else_of_the_environment_is_kept():
    trace(SERVER, env=torch(1) | {"MASTER_ADDR": "kept-secret", "LOCAL_RANK": "kept-secret"})
    payloads = run("zstd", "-dc", *Path("capture").glob("*.ltstream")).stdout
    assert b"torch" in payloads and b"kept-secret" not in payloads and b"WORLD_SIZE" not in payloads


def test_a_launcher_and_its_helpers_are_no_rank_and_a_ranks_children_are_its_own():
    script = """
        "$0" hold 1
        for rank in 2 3; do RANK=$rank WORLD_SIZE=4 "$0" requests 6 fork 2 spawn 3; done
        RANK=0 WORLD_SIZE=4 sh -c '"$0" requests 5; RANK=0 WORLD_SIZE=1 "$0" hold 2; true' "$0"
    """
    report = trace("sh", "-c", script, SERVER, env=SLURM)
    totals = [(row["rank"], row["processes"], row["steps"], row["read_bytes"]) for row in report["rank_totals"]]
    assert totals == [(0, 3, 5, 500), (2, 3, 6, 1100), (3, 3, 6, 1100)]
    assert report.row("processes", command=f"{SERVER} hold 1")["rank"] is None
    assert "the job has 4, and this report has only 0,2-3" in report.row("diagnostics", code="missing_ranks")["message"]
    assert {row["rank"] for row in Report("capture", "--process", "rank:3")["steps"]} == {3}


def test_a_worker_that_sets_its_own_rank():
    script = """if True:
        import os
        for rank in range(2):
            if os.fork() == 0:
                os.environ.update(RANK=str(rank), WORLD_SIZE="2")
                os.kill(os.getpid(), 9)
            os.wait()
    """
    assert [row["rank"] for row in trace(PYTHON, "-S", "-c", script)["processes"]] == [None, 0, 1]


def test_ranks_side_by_side():
    for rank, host in enumerate(("ada", "ada", "bo")):
        orders = (
            "slow",
            20_000 * (rank == 1),
            "hold",
            1000 * (rank + 1),
            "map",
            4096 * (rank + 1),
            "requests",
            4 + rank,
        )
        record_on(host, host, SERVER, *map(str, orders), env=torch(rank))
    report = Report("bo", "ada")
    for rank, row in enumerate(report["rank_totals"]):
        alone = Report("ada", "bo", "--process", f"rank:{rank}")
        assert (row["rank"], row["host"], row["steps"]) == (rank, "bo" if rank == 2 else "ada", 4 + rank)
        assert (row["read_bytes"], row["mapped_bytes"], row["gpu_ns"]) == (100 * (4 + rank), 4096 * (rank + 1), None)
        assert row["host_peak_bytes"] == alone.row("memory", space="host")["peak_bytes"] > 1_000_000 * (rank + 1)
        assert row["step_total_ns"] == sum(step["duration_ns"] for step in alone["steps"])
        for layer in alone["layers"]:
            own = report.row("rank_layers", rank=rank, path=layer["path"])
            assert (own["calls"], own["total_ns"]) == (layer["calls"], layer["total_ns"])
    assert [(row["host"], row["ranks"]) for row in report["hosts"]] == [("ada", "0-1"), ("bo", "2")]
    # Their monotonic clocks are hours apart, and play no part.
    assert report.summary["wall_ns"] < 120e9
    assert "3 ranks on 2 hosts" in text("report", "ada", "bo")
    assert "request/layer.2" in text("ranks", "ada", "bo").split("Layers that differ most")[1]


def told_by_kernel(most_us, estimated_us):
    """Has adjtimex answer as a kernel that NTP steers, or with None one that it does not."""
    answer = struct.pack("<qqqqqi", 0, 0, 0, most_us or 16_000_000, estimated_us, 0 if most_us else 0x40).hex()
    injection = f"inject=adjtimex:retval={0 if most_us else 5}:poke_exit=@arg1={answer}"
    return ("strace", "-f", "-o", "/dev/null", "-e", "trace=adjtimex", "-e", injection)


@pytest.mark.parametrize(
    ("most_us", "boot", "verdict", "sentence"),
    [
        (3000, None, ("kernel", 0, 5_000_000), "agree to within 5.00 ms"),
        (None, None, (None, None, None), "is not known"),
        (None, "ada", ("reference", 0, 0), "containers on one machine"),
    ],
)
def test_what_the_kernels_say_of_their_clocks(most_us, boot, verdict, sentence):
    record_on("ada", "ada", SERVER, before=told_by_kernel(2000, 100))
    record_on("bo", "bo", SERVER, before=told_by_kernel(most_us, 200), boot=boot)
    report = Report("ada", "bo")
    ada, bo = report["hosts"]
    assert (ada["clock_basis"], ada["kernel_error_ns"], ada["kernel_estimate_ns"]) == ("reference", 2_000_000, 100_000)
    assert (bo["clock_basis"], bo["clock_offset_ns"], bo["clock_error_ns"]) == verdict
    assert (bo["synchronized"], bo["kernel_error_ns"]) == (most_us is not None, most_us and 1000 * most_us)
    assert ("clocks_unknown" in report.codes()) == (verdict[0] is None)
    assert [(row["rank"], row["host"]) for row in report["rank_totals"]] == [(None, "ada"), (None, "bo")]
    assert sentence in text("ranks", "ada", "bo")


def test_ranks_that_never_met_are_doubted():
    for rank, host in enumerate(("ada", "bo")):
        record_on(host, host, SERVER, env=torch(rank, 2))
    move_clock("bo", 3600 * 10**9)
    assert (
        "ada and bo seem never to have run at once"
        in Report("ada", "bo").row("diagnostics", code="hosts_apart")["message"]
    )


def rank_of_gpu_job(rank):
    """In each turn it computes, rank 1 for longer, and joins an all-reduce that ends 50 us after both have."""
    events, lengths, now = [], random.Random(0), 1_700_000_000_000_000
    for turn in range(12):
        length = lengths.randrange(900, 1100)
        arrival, end = now + length + 300 * rank, now + length + 350
        events += [call(now - 20, 2 * turn + 1), call(now - 10, 2 * turn + 2)]
        for name, start, stop, number in (("gemm", now, arrival, 1), ("ncclDevKernel_AllReduce", arrival, end, 2)):
            events.append(span("kernel", name, start, stop - start, device=0, stream=7, correlation=2 * turn + number))
        now = end
    return events


@needs_double
@pytest.mark.parametrize("ahead_ns", [30_000_000, -400_000_000])
def test_collectives_align_the_hosts_clocks(ahead_ns):
    starts = []
    for rank, host in enumerate(("ada", "bo")):
        env = torch(rank, 2) | double_env(truth=f"truth-{host}")
        record_on(host, host, REPLAY, write(rank_of_gpu_job(rank), f"{host}.json"), env=env)
        starts.append(truth(f"truth-{host}").rows("kernel")[0]["start_ns"])
    # They ran one after the other. This makes them run together, with bo's clock ahead.
    move_clock("bo", starts[0] - starts[1] + ahead_ns)
    report = Report("ada", "bo")
    bo = report.row("hosts", host="bo")
    assert (bo["clock_basis"], bo["clock_corrected"]) == ("collectives", True)
    assert abs(bo["clock_offset_ns"] - ahead_ns) <= bo["clock_error_ns"] == pytest.approx(350_000, rel=0.05)
    assert report.row("ranks", rank=1)["clock_offset_ns"] == pytest.approx(bo["clock_offset_ns"], abs=1000)
    assert [row["kernel_ns"] for row in report["rank_totals"]] == [
        sum(row["duration_ns"] for row in truth(f"truth-{host}").rows("kernel")) for host in ("ada", "bo")
    ]
    # Raw events are moved too.
    sql = "SELECT MAX(start_ns + duration_ns) FROM gpu_events GROUP BY pid"
    last_ends = [int(line) for line in text("query", "ada", "bo", sql, "--format", "csv").split()[-2:]]
    assert abs(last_ends[0] - last_ends[1]) < 5000
