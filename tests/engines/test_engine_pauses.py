"""Engines whose first passes, in which they tell of their models, fall in a pause."""

from support.native import SOURCES
from support.server import Server
from support.tracing import ENGINES_PYTHON


def test_models_are_whole_though_they_began_in_a_pause():
    with Server(SOURCES / "engine_server.py", program=ENGINES_PYTHON, paused=1) as server:
        for requests, command in ((3, "start"), (4, "stop"), (2, "start"), (5, "stop")):
            server.do(requests=requests)
            server.switch(command)
    report = server.report()
    layers = {row["path"]: (row["calls"], row["parameters"]) for row in report["layers"]}
    assert layers["Sequential"] == (9, 8 * 16 + 16 + 16 * 4 + 4)
    assert layers["model"] == (9, 64) and layers["model/product"][0] > 0
    assert report.summary["complete"] and not report.codes("warning")
