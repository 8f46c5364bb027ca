"""Runs a program with and without the shim, and keeps what each run leaves."""

from __future__ import annotations

import gzip
import io
import json
import tarfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Sequence

from gpu_check import processes
from gpu_check.bundle import Bundle
from gpu_check.compiler import Compiler
from gpu_check.dump import Dump
from gpu_check.machine import Machine
from gpu_check.outcome import Abandoned, Outcome
from gpu_check.processes import Finished
from gpu_check.report import Report, Row
from gpu_check.results import Results

# The part of a check's remaining time that one program may take, which leaves some to read the capture of a hang.
SHARE_FOR_A_PROGRAM = 0.6
# Importing PyTorch leaves hundreds of megabytes of host stacks in `leaks`. Growing and large rows come first.
MOST_ROWS = 1000


@dataclass
class Run:
    folder: Path
    finished: Finished
    known: dict[str, int]  # what the program says of its own work
    report: Report = field(default_factory=lambda: Report({}))
    dump: Dump = field(default_factory=lambda: Dump(""))


class Bench:
    def __init__(self, machine: Machine, bundle: Bundle, results: Results, scratch: Path) -> None:
        self.machine = machine
        self.bundle = bundle
        self.results = results
        self.scratch = scratch
        self.compiler = Compiler(machine, bundle.headers, scratch / "bin")
        self.shim_variables: dict[str, str] = {}
        self.runs: dict[str, Run] = {}
        self.compared: dict[str, Report] = {}
        # Of the check in progress.
        self.outcome = Outcome("")
        self.deadline = 0.0

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def answer(self, question: str, subject: str, value: object) -> None:
        self.results.answers[question][subject] = value

    def untraced(self, name: str, command: Sequence[object]) -> Run:
        return self._run(name, command, {})

    def recorded(self, name: str, command: Sequence[object], **variables: str) -> Run:
        """Under the bare preload. The capture is not read."""
        shim = {"LD_PRELOAD": str(self.bundle.shim), "LAYERTRACE_OUTPUT": str(self.scratch / name / "capture")}
        return self._run(name, command, {**shim, **self.shim_variables, **variables})

    def traced(self, name: str, command: Sequence[object], as_fixture: bool = True, **variables: str) -> Run:
        """Also reads the capture and keeps it, however the program ended."""
        run = self.recorded(name, command, **variables)
        capture = run.folder / "capture"
        dumped = "".join(path.read_text(errors="replace") for path in sorted(capture.glob("*.cupti.txt")))
        self._keep(run, command, dumped, as_fixture)
        tables = self._analyze("report", "--format", "json", "--top", MOST_ROWS, capture)
        run.report, run.dump = Report(json.loads(tables)), Dump(dumped)
        self.results.keep_evidence(f"{name}.report.json", json.dumps(_abridged(run.report, self.results.source)))
        return run

    def dumped(self, name: str, command: Sequence[object], **variables: str) -> Run:
        """A run of its own, since the dump turns on callbacks and records that users do not have."""
        return self.traced(name, command, True, LAYERTRACE_CUPTI_DUMP="1", **variables)

    def compare(self, name: str, command: Sequence[object], excused: Sequence[str] = (), fixture: bool = True) -> Run:
        """Requires that the shim changes nothing, and that the report makes no complaint but those excused."""
        plain = self.untraced(f"{name}.untraced", command).finished
        self.outcome.require(f"{name}: without the shim it", plain.status == 0, plain.describe(), "exited with 0")
        run = self.traced(name, command, fixture)
        traced = run.finished
        self.outcome.require(f"{name}: ending", traced.status == plain.status, traced.describe(), plain.ending)
        self.outcome.equal(f"{name}: output", traced.stdout, plain.stdout)
        # Libraries put times and pids in their warnings, so only the shim's own can be told apart.
        warnings = [line for line in traced.stderr.splitlines() if line.startswith(("layertrace", "libtrace"))]
        self.outcome.equal(f"{name}: warnings of the shim", warnings, [])
        # The false_alarms check judges the heap's, which would otherwise fail every check alike.
        ignored = (*excused, "unmatched_blocks")
        complaints = {code: text for code, text in run.report.complaints().items() if code not in ignored}
        self.outcome.equal(f"{name}: diagnostics", complaints, {})
        self.compared[name] = run.report
        return completed(run)

    def read_table(self, run: Run, table: str) -> list[Row]:
        tables = self._analyze("report", "--format", "json", "--table", table, run.folder / "capture")
        return Report(json.loads(tables)).rows(table)

    def _run(self, name: str, command: Sequence[object], variables: dict[str, str]) -> Run:
        folder = self.scratch / name
        folder.mkdir()
        expected = folder / "expected.json"
        variables = {**self.machine.variables, **variables, "GPU_CHECK_EXPECTED": str(expected)}
        done = processes.run(command, self.seconds_left * SHARE_FOR_A_PROGRAM, variables, folder)
        heading = [self.results.source, " ".join(map(str, command)), json.dumps(variables), done.ending]
        log = [*heading, f"{done.seconds:.2f} s", done.stdout[-20_000:], done.stderr[-50_000:]]
        known = expected.read_text() if expected.exists() else "{}"
        self.results.keep_evidence(f"{name}.log", "\n".join([*log, known]))
        self.runs[name] = Run(folder, done, json.loads(known))
        return self.runs[name]

    def _keep(self, run: Run, command: Sequence[object], dumped: str, as_fixture: bool) -> None:
        name, capture, packed = run.folder.name, run.folder / "capture", run.folder / "capture.ltcap"
        about = {"source": self.results.source, "setting": self.results.setting, "known": run.known}
        about["command"] = [Path(str(word)).name for word in command]
        files = {f"{name}.expected.json": json.dumps(about, indent=1).encode()}
        if dumped:
            files[f"{name}.cupti.txt.gz"] = gzip.compress(dumped.encode(), 6)
        try:
            self._analyze("pack", capture, "-o", packed)
            files[f"{name}.ltcap"] = packed.read_bytes()
        except Abandoned:
            as_fixture = False
            if capture.exists():
                files[f"{name}.raw.tar.gz"] = _archive_of(capture)
        self.results.keep_capture(files, as_fixture and run.finished.status == 0)

    def _analyze(self, *arguments: object) -> str:
        done = processes.run([*self.bundle.analyzer_command, *arguments], self.seconds_left * SHARE_FOR_A_PROGRAM, {})
        if done.status != 0:
            raise Abandoned(f"layertrace {arguments[0]} {done.describe()}")
        return done.stdout


def completed(run: Run) -> Run:
    if not run.known:
        raise Abandoned(
            f"{run.finished.stderr[-2000:]}\n{run.folder.name} {run.finished.ending} before its work was done"
        )
    return run


def _abridged(report: Report, source: str) -> dict[str, object]:
    """The capture has the rest."""
    of_gpu = [row for row in report.rows("leaks") if row["space"] not in ("host", "mapped")]
    kept = of_gpu[:200] + report.rows("leaks", space="host")[:50]
    return {"source": source, **report.tables, "leaks": kept, "files": report.rows("files")[:50]}


def _archive_of(folder: Path) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        archive.add(folder, folder.name)
    return packed.getvalue()
