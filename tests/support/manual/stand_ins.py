"""What the manual's commands take for granted: programs, captures and traces. A new name needs a line in MAKERS."""

import contextlib
import gzip
import re
import shutil
import sqlite3
import struct
from pathlib import Path

from support.chrome_trace import annotation, call, kernel, operator, text_of
from support.cuda_double import DOUBLE
from support.hosts import move_clock
from support.manual.pages import PAGES
from support.server import SERVER
from support.toolkit import built
from support.tracing import BUILD, INFERENCE, PROGRAMS, PYTHON, ROOT, layertrace, preloaded, succeed

ON_DOUBLE = {"LD_LIBRARY_PATH": DOUBLE}


class StandIns:
    """Makes each once, when a command first names it. A maker gets the path to make, and this object."""

    def __init__(self, store, makers):
        self.store, self.makers = store, makers

    def __getitem__(self, name):
        path = self.store / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self.makers[name](path, self)
        return path

    def provide(self, script, folder):
        """Those that the script names, unless it first does so to write them."""
        for name in self.makers:
            first = re.search(rf"(-o |OUTPUT=|> )?(?<![\w.-]){re.escape(name)}(?![\w.-])", script)
            if first and not first[1]:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                succeed("cp", "-a", self[name], folder / name)


def program(script):
    """{NAME} in the script is the path of that stand-in."""

    def make(path, others):
        path.write_text("#!/bin/bash\n" + re.sub(r"(?<!\$)\{([\w-]+)\}", lambda name: str(others[name[1]]), script))
        path.chmod(0o755)

    return make


def copy_of(name):
    return lambda path, others: succeed("cp", "-a", others[name], path)


def link_to(target):
    return lambda path, _: path.symlink_to(target)


def shown_in(page, words):
    return lambda path, _: path.write_text(PAGES[page].block_with(words))


def launcher(variables, options):
    """Starts two ranks. The real launchers are tested in tests/engines and tests/stress."""
    return program(f'shift {options}; for rank in 0 1; do {variables} "$@" || exit; done')


def weights(path, _):
    succeed(INFERENCE, "--make-weights", path)


def demo_capture(path, others):
    succeed(INFERENCE, others["demo-weights"], "12", env=preloaded(path))


def long_capture(path, others):
    """A minute long, with all that examples ask for: CPU samples, a scan for leaks, a GPU at 2 s, and a python3."""
    python3 = path.with_name("demo-as") / "python3"
    python3.parent.mkdir()
    shutil.copy(INFERENCE, python3)
    demo = (others["demo-weights"], "12")
    on_gpu = PROGRAMS / "gpu_unmarked"  # which takes nvcc
    parts = {
        0: (INFERENCE, *demo),
        2: (on_gpu, "eager") if on_gpu.exists() else (INFERENCE, *demo),
        60: (python3, *demo),
    }
    path.mkdir()
    for seconds, command in parts.items():
        part = path.with_name(f"part-at-{seconds}")
        succeed(*command, env=preloaded(part, ON_DOUBLE | {"LAYERTRACE_CPU": 1, "LAYERTRACE_LEAK_CHECK": 1}))
        (stream,) = part.glob("*.ltstream")
        (began,) = struct.unpack_from("<Q", stream.read_bytes(), 88)
        move_clock(part, (1_700_000_000 + seconds) * 10**9 - began)
        shutil.move(stream, path)


def capture_from_elsewhere(path, others):
    """Its program is no longer where it ran, as a container's is not."""
    moved = shutil.copy(INFERENCE, others.store / "in-image")
    succeed(moved, others["demo-weights"], "12", env=preloaded(path))
    Path(moved).unlink()


def gpu_server(path, others):
    program(f"LD_LIBRARY_PATH={DOUBLE} exec {built(PROGRAMS / 'gpu_model')} eager")(path, others)


def unstripped(path, _):
    path.mkdir()
    shutil.copy(INFERENCE, path)


def packed_ranks(*ranks):
    def make(path, others):
        capture = path.with_suffix(".capture")
        for rank in ranks:
            succeed(others["serve.py"], env=preloaded(capture, {"RANK": rank, "WORLD_SIZE": 4}))
        layertrace("pack", capture, "-o", path)

    return make


def trace_of(rank):
    """Three steps of a product and an all-reduce, to which higher ranks come later."""
    events = []
    for step, start in enumerate(range(0, 3000, 1000)):
        late = 100 + 10 * rank
        events += [annotation(f"ProfilerStep#{step}", start, 900), operator("aten::mm", start + 5, 10, [[8, 8]] * 2)]
        events += [call(start + 6, 2 * step + 1), kernel(start + 30, 2 * step + 1, late)]
        events += [call(start + 20, 2 * step + 2)]
        events += [kernel(start + 30 + late, 2 * step + 2, 300 - late, "ncclDevKernel_AllReduce")]
    return text_of(events, distributedInfo={"rank": rank, "world_size": 8})


def traces(path, _):
    path.mkdir()
    for rank in range(8):
        (path / f"rank{rank}.json").write_text(trace_of(rank))


def nsight_export(path, _):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TABLE StringIds AS SELECT 0 AS id, 'gemm' AS value;
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT 100 AS start, 150 AS end, 1 << 24 AS globalPid,
                1 AS correlationId, 0 AS deviceId, 7 AS streamId, 0 AS demangledName;""")


MAKERS = {
    # The checkout
    "build/bin/layertrace": link_to(BUILD / "bin/layertrace"),
    "build/lib/libtrace.so": link_to(BUILD / "lib/libtrace.so"),
    "schema/events.fbs": link_to(ROOT / "schema/events.fbs"),
    # Programs
    "demo-weights": weights,
    "inference": program(f"exec {INFERENCE} {{demo-weights}} 12"),
    "last-good-inference": copy_of("inference"),
    "server": program(
        "[[ $IN_BACKGROUND ]] && mkfifo orders && exec <>orders\n"  # so that it waits for ever
        f"exec {SERVER} leak 1000 requests 20 listen >listening"
    ),
    "python3": link_to(PYTHON),
    "serve.py": gpu_server,
    "torchrun": launcher("RANK=$rank WORLD_SIZE=2", options=2),
    "mpirun": launcher("OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=2", options=2),
    "srun": launcher("SLURM_PROCID=$rank SLURM_STEP_NUM_TASKS=2", options=0),
    "app": unstripped,
    "unstripped": unstripped,
    # Captures and traces
    "run1": long_capture,
    "capture": demo_capture,
    "run2": demo_capture,
    "run3": demo_capture,
    "before": demo_capture,
    "after": demo_capture,
    "layertrace-inference-1234": demo_capture,
    "captures/run1": capture_from_elsewhere,
    "node1.ltcap": packed_ranks(0, 1),
    "node2.ltcap": packed_ranks(2, 3),
    "trace.json": lambda path, _: path.write_text(trace_of(0)),
    "trace.json.gz": lambda path, _: path.write_bytes(gzip.compress(trace_of(0).encode())),
    "traces": traces,
    "job": traces,
    "run.sqlite": nsight_export,
    # Files that the pages show
    "llama.names": shown_in("docs/layers.md", "stack.0 = decoder"),
    "lsan.supp": shown_in("docs/leaks.md", "leak:libcuda.so"),
    "question.sql": shown_in("docs/query.md", "percentile(duration_ns, 99)"),
}
