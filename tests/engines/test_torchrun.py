"""A job of two ranks under the real torchrun, which is traced too."""

import socket
from pathlib import Path

from support.tracing import BUILD, Report, preloaded, succeed

PROGRAM = Path(__file__).parent / "programs/pytorch_ranks.py"


def test_the_workers_are_the_ranks():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # As under `srun torchrun`, where Slurm's numbers are those of the hosts. The heap would be most of the test's time.
    variables = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1, "LAYERTRACE_SKIP": "heap"}
    variables |= {"GLOO_SOCKET_IFNAME": "lo", "PYTHONDONTWRITEBYTECODE": ""}
    options = ("--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}")
    torchrun = (BUILD / "engines/bin/python", "-m", "torch.distributed.run")
    succeed(*torchrun, *options, PROGRAM, env=preloaded("capture", variables))

    report = Report("capture")
    assert [(row["rank"], row["local_rank"], row["steps"]) for row in report["rank_totals"]] == [(0, 0, 6), (1, 1, 6)]
    assert report["processes"][0]["rank"] is None
    assert {row["launcher"] for row in report["processes"]} == {None, "torch"}
    assert [row["calls"] for row in report.rows("rank_layers", path="Sequential/0")] == [6, 6]
