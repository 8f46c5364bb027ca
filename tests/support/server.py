"""Drives tests/programs/server.c under the shim."""

import subprocess

from support.tracing import PROGRAMS, Report, environment, layertrace, under_shim

SERVER = PROGRAMS / "server"
CALLS_IN_REQUEST = 19  # five ranges, four blocks and a read


class Server:
    """A context in which it runs and takes orders. `settings` are LAYERTRACE_ variables without that prefix."""

    def __init__(self, *orders, program=SERVER, capture="capture", before=(), env=None, preexec_fn=None, **settings):
        self.capture = capture
        command = [*before, *under_shim(capture, variables_of(**settings) | (env or {})), program]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(
            [*command, *map(str, orders), "listen"], env=environment(), preexec_fn=preexec_fn, bufsize=0, **pipes
        )
        self.pid = int(self.process.stdout.readline())
        self.warnings = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.warnings = self.process.communicate(timeout=120)[1].decode()
        assert self.process.returncode in (0, -9), self.warnings

    def do(self, **orders):
        for order, number in orders.items():
            self.process.stdin.write(f"{order} {number}\n".encode())
            assert self.process.stdout.readline()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def switch(self, command, *options):
        return layertrace(command, self.capture, *map(str, options)).stdout.decode()

    def report(self, *options):
        return Report(self.capture, *options)


def variables_of(**settings):
    return {f"LAYERTRACE_{name.upper()}": value for name, value in settings.items()}


def with_writes(fault):
    """A `before` under which strace injects that fault into the shim's writes."""
    return ("strace", "-o", "/dev/null", "-e", "trace=pwrite64", "-e", f"inject=pwrite64:{fault}")
