"""Ranks under real launchers of MPI jobs, with the launcher itself traced too."""

import os

import pytest

from support.server import SERVER
from support.tracing import Report, preloaded, succeed

OPEN_MPI = ["mpirun.openmpi", "--oversubscribe", "--mca", "plm_rsh_agent", "false", "--mca", "oob_tcp_if_include", "lo"]


@pytest.mark.parametrize(
    ("launcher", "name", "variable"),
    [
        (OPEN_MPI + ["--allow-run-as-root"] * (os.geteuid() == 0), "open_mpi", "OMPI_COMM_WORLD_RANK"),
        (["mpiexec.hydra", "-launcher", "fork", "-iface", "lo", "-hosts", "localhost"], "pmi", "PMI_RANK"),
    ],
)
def test_each_rank_is_found_and_the_launcher_is_none(launcher, name, variable):
    script = f'exec "$0" requests $((10 + {variable})) spawn 2'
    succeed(*launcher, "-n", "3", "sh", "-c", script, SERVER, env=preloaded("capture"))
    report = Report("capture")
    rows = [(row["rank"], row["local_rank"], row["processes"], row["steps"]) for row in report["rank_totals"]]
    assert rows == [(rank, rank, 2, 10 + rank) for rank in range(3)]
    assert {(row["launcher"], row["job_ranks"]) for row in report["processes"]} == {(name, 3), (None, None)}
    assert report["processes"][0]["rank"] is None and "missing_ranks" not in report.codes()
