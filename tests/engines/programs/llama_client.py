"""llama_client.py SOCKET TOKEN: sends different prompts to a llama-server, and has it answer each with that token."""

import json
import random
import socket
import sys
import time
from http.client import HTTPConnection


def ask(method, path, body=None):
    connection = HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.connect(sys.argv[1])
        connection.request(method, path, body)
        reply = connection.getresponse()
        return reply.read() and reply.status


while ask("GET", "/health") != 200:
    time.sleep(0.05)
dice = random.Random(1)
request = {"n_predict": 4, "ignore_eos": True, "logit_bias": [[int(sys.argv[2]), 100]]}
for _ in range(30):
    assert ask("POST", "/completion", json.dumps(request | {"prompt": dice.sample(range(3, 250), 30)})) == 200
