"""The results: at most 8 files, of 16 MiB each and 64 MiB together, so that they are easy to fetch and to attach."""

from __future__ import annotations

import gzip
import io
import json
import tarfile
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpu_check.outcome import Outcome
from gpu_check.questions import BEYOND_REACH, QUESTIONS

FIXTURE_BYTES = 4_000_000
EVIDENCE_BYTES = 15_000_000
# Kept free of captures, for the logs and reports of later runs.
EVIDENCE_RESERVE_BYTES = 4_000_000
PARTS, MOST_PARTS, PART_BYTES = "*large-*.part[1-3]", 3, 15_000_000
NOT_A_GPU = "NOT A GPU: this is the test double, and none of its figures or answers says anything of a real one."


class Archive:
    def __init__(self, path: Path, folder: str, largest_bytes: int) -> None:
        self._path = path
        self._folder = folder
        self._room = largest_bytes - tarfile.RECORDSIZE
        self._files: dict[str, bytes] = {}

    def add(self, files: dict[str, bytes], reserve_bytes: int = 0) -> bool:
        """Takes all of them or, if they do not fit, none."""
        size = sum(len(content) + 2 * tarfile.BLOCKSIZE for content in files.values())
        if size > self._room - reserve_bytes:
            return False
        self._room -= size
        self._files.update(files)
        return True

    def write(self) -> None:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for name, content in self._files.items():
                entry = tarfile.TarInfo(f"{self._folder}/{name}")
                entry.size, entry.mtime = len(content), int(time.time())
                archive.addfile(entry, io.BytesIO(content))
        _replace(self._path, packed.getvalue())


class Results:
    def __init__(self, folder: Path, setting: dict[str, Any], names: list[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in folder.glob(PARTS):
            earlier.unlink()
        self.folder = folder
        self.setting = setting
        self.is_double: bool = setting["gpu"]["is_double"]
        self.source = NOT_A_GPU if self.is_double else f"Measured on {setting['gpu']['name']}."
        self.outcomes = [Outcome(name) for name in names]
        self.answers: dict[str, dict[str, object]] = {key: {} for key in QUESTIONS}
        self.left_out: list[str] = []
        self._prefix = "not-a-gpu-" if self.is_double else ""
        self._fixtures = Archive(folder / "fixtures.tar", f"{self._prefix}fixtures", FIXTURE_BYTES)
        self._evidence = Archive(folder / "evidence.tar", f"{self._prefix}evidence", EVIDENCE_BYTES)

    def keep_evidence(self, name: str, text: str) -> None:
        if not self._evidence.add({f"{name}.gz": gzip.compress(text.encode(), 6)}):
            self.left_out.append(name)

    def keep_capture(self, files: dict[str, bytes], as_fixture: bool) -> None:
        if (as_fixture and self._fixtures.add(files)) or self._evidence.add(files, EVIDENCE_RESERVE_BYTES):
            return
        largest = max(files, key=lambda name: len(files[name]))
        others = {name: content for name, content in files.items() if name != largest}
        self.left_out += [] if self._keep_in_parts(largest, files[largest]) else [largest]
        self.left_out += [] if self._evidence.add(others, EVIDENCE_RESERVE_BYTES) else others

    def _keep_in_parts(self, name: str, content: bytes) -> bool:
        """For the first capture that is too large for an archive, as PyTorch's is."""
        starts = range(0, len(content), PART_BYTES)
        if len(starts) > MOST_PARTS or any(self.folder.glob(PARTS)):
            return False
        for number, start in enumerate(starts, 1):
            _replace(self.folder / f"{self._prefix}large-{name}.part{number}", content[start : start + PART_BYTES])
        return True

    @property
    def succeeded(self) -> bool:
        return all(outcome.status in ("passed", "observed", "skipped") for outcome in self.outcomes)

    @property
    def open_questions(self) -> list[str]:
        return [text for key, text in QUESTIONS.items() if self.is_double or not self.answers[key]] + BEYOND_REACH

    def write(self) -> None:
        document = {
            "source": self.source,
            "succeeded": self.succeeded,
            "setting": self.setting,
            "checks": [asdict(outcome) for outcome in self.outcomes],
            "answers": {key: answer for key, answer in self.answers.items() if answer},
            "open": self.open_questions,
            "left_out_for_size": self.left_out,
        }
        _replace(self.folder / "results.json", json.dumps(document, indent=1, default=str).encode())
        checks = "\n".join(describe(outcome, 20) for outcome in self.outcomes)
        summary = [self.source, json.dumps(self.setting), checks, self.describe_answers(), self.tally()]
        _replace(self.folder / "summary.txt", ("\n\n".join(summary) + "\n").encode())
        self._fixtures.write()
        self._evidence.write()

    def describe_answers(self) -> str:
        lines = []
        for key, answer in self.answers.items():
            lines += [QUESTIONS[key]] if answer else []
            lines += [f"    {subject}: {json.dumps(value, default=str)}" for subject, value in answer.items()]
        return "\n".join([*lines, "", "Still open:", *(f"    {question}" for question in self.open_questions)])

    def tally(self) -> str:
        counts = Counter(outcome.status.replace("_", " ") for outcome in self.outcomes)
        return ", ".join(f"{count} {status}" for status, count in counts.items()) + f". {self.source}"


def describe(outcome: Outcome, most_details: int) -> str:
    details = [f"{each.subject}: found {each.found}, expected {each.expected}" for each in outcome.differences]
    details = [*outcome.reason.splitlines()[-1:], *details, *outcome.notes]
    if len(details) > most_details:
        details[most_details:] = [f"and {len(details) - most_details} more, in results.json"]
    status = outcome.status.upper() if outcome.status == "failed" else outcome.status.replace("_", " ")
    lines = [f"{status:9}{outcome.name} ({outcome.seconds:.1f} s)", *(f"    {detail[:300]}" for detail in details)]
    return "\n".join(lines)


def _replace(path: Path, content: bytes) -> None:
    """Whenever this process is killed, the file is whole."""
    partial = path.with_name("writing.tmp")
    partial.write_bytes(content)
    partial.replace(path)
