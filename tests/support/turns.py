"""Processes that take turns on one core, so that a change in the machine's speed reaches them all.

Each makes a pass for every line of its input, and answers with `took NANOSECONDS`, and perhaps some JSON.
"""

import json
import os
import random
import subprocess
import time

from support.tracing import environment


class Player:
    def __init__(self, command, variables=None):
        self.times, self.details = [], []
        variables = environment(**{"ORT_DISABLE_TELEMETRY": 1, **(variables or {})})
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, env=variables, text=True, **pipes)

    def ask(self, request, passes):
        print(f"{request}\n" * passes, end="", file=self.process.stdin, flush=True)

    def listen(self, passes):
        for _ in range(passes):
            _, took, *details = next(line for line in self.process.stdout if line.startswith("took")).split(maxsplit=2)
            self.times.append(int(took))
            self.details += map(json.loads, details)

    def take_turn(self, request=""):
        self.ask(request, 1)
        self.listen(1)


def play(players, warm_up, seconds):
    """Returns how many rounds followed the warm-up."""

    def one_round():
        for player in random.sample(players, len(players)):
            player.take_turn()

    one_round()
    for player in players:
        os.sched_setaffinity(player.process.pid, [max(os.sched_getaffinity(0))])
    for _ in range(warm_up - 1):
        one_round()
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        one_round()
    for player in players:
        player.process.communicate()
    return len(players[0].times) - warm_up
