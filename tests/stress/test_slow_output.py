"""Recording rests while its output is slow, and then tries again."""

from support.server import Server, with_writes


def test_recording_resumes_after_its_rest():
    with Server("churn", 20_000, before=with_writes("delay_exit=450000:when=1..3")) as server:
        for _ in range(100):
            server.do(sleep=2000, churn=100)
            if len(server.report()["processes"]) > 1:
                break
        server.do(requests=6)
    report = server.report()
    first, second = report["processes"]
    assert first["paused_by"] == second["began_by"] == "slow_output" and len(report["steps"]) == 6
    assert report.summary["paused_ns"] > 9 * 3 * 450e6
    assert report.codes("error") == {"slow_output"} and report.summary["dropped_events"] > 0
