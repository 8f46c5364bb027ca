"""A job of two ranks under the real torchrun, which is traced too."""

from support.loopback import LOOPBACK, free_port
from support.native import SOURCES
from support.tracing import ENGINES_PYTHON, Report, preloaded, succeed


def test_the_workers_are_the_ranks():
    # As under `srun torchrun`, where Slurm's numbers are those of the hosts. The heap would be most of the test's time.
    variables = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1, "LAYERTRACE_SKIP": "heap"}
    variables |= {"GLOO_SOCKET_IFNAME": "lo"}
    options = ("--nproc-per-node=2", f"--master-addr={LOOPBACK}", f"--master-port={free_port()}")
    torchrun = (ENGINES_PYTHON, "-m", "torch.distributed.run")
    succeed(*torchrun, *options, SOURCES / "pytorch_ranks.py", env=preloaded("capture", variables))

    report = Report("capture")
    assert [(row["rank"], row["local_rank"], row["steps"]) for row in report["rank_totals"]] == [(0, 0, 6), (1, 1, 6)]
    assert report["processes"][0]["rank"] is None
    assert {row["launcher"] for row in report["processes"]} == {None, "torch"}
    assert [row["calls"] for row in report.rows("rank_layers", path="Sequential/0")] == [6, 6]
