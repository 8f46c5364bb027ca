"""Traces from real GPUs, played through the double under the bare preload."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cuda_double import PERSONALITIES, REPLAY, TRACES, double_env, needs_double, needs_traces, trace_cases
from support.tracing import Report, preloaded, succeed

CASES = [case for case in trace_cases() if not case["gpu"].startswith("AMD")]


@needs_double
@needs_traces
@pytest.mark.parametrize("case", CASES or [None], ids=lambda case: case and case["file"].removesuffix(".json.gz"))
def test_every_personality_gives_the_traces_own_kernel_count_and_time(case):
    def replay(version):
        environment = preloaded(version, double_env(version, truth=None))
        succeed(REPLAY, "--max-wait-us", "200", TRACES / case["file"], env=environment)
        return Report(version, "--table", "summary,kernels,devices")

    with ThreadPoolExecutor(len(PERSONALITIES)) as pool:
        for report in pool.map(replay, PERSONALITIES):
            assert sum(row["calls"] for row in report["kernels"]) == case["kernels"]
            assert sum(row["total_ns"] for row in report["kernels"]) == case["kernel_ns"]
            assert [row["name"] for row in report["devices"] if row["kernels"]] == [case["gpu"]]
            assert report.summary["complete"]
