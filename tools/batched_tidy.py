"""Runs clang-tidy on the files that standard input names, several as one: batched_tidy.py BUILD CLANG-TIDY ARGUMENT...

Neighbours use the same headers and templates, so together they take under a third of the time. A batch that fails is
run again a file at a time, and that run decides: joining files can cost time, but cannot cause an error.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

MOST_FILES = 16  # so that every core has work until near the end

# clang-format does not indent namespaces, so what a file declares in them starts a line.
TYPE = re.compile(r"^(?:struct|class|union|enum class|enum|using) (\w+)\b(?!::)", re.MULTILINE)
FUNCTION_OR_VARIABLE = re.compile(r"^[\w\[][^(=\n]*?[ &*](\w+)(?:\(| =|\{|;)", re.MULTILINE)
REACHES_LATER_FILES = re.compile(r"^(?:#\s*(?:define|undef|pragma)|using enum)", re.MULTILINE)


@dataclass
class Batch:
    folder: Path
    flags: list[str] | None  # None where the file stays alone
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def read_flags(build: Path) -> dict[Path, list[str]]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = words[1 : words.index("-o")]
    return flags


def make_batches(files: list[Path], flags_of: dict[Path, list[str]]) -> list[Batch]:
    """Joins C++ files that have the same folder and flags, and declare no name twice."""
    batches: list[Batch] = []
    for file in files:
        text = file.read_text()
        names = {*TYPE.findall(text), *FUNCTION_OR_VARIABLE.findall(text)}
        flags = flags_of.get(file) if file.suffix == ".cpp" and not REACHES_LATER_FILES.search(text) else None
        for batch in batches:
            has_room = len(batch.files) < MOST_FILES and not names & batch.names
            if flags and has_room and (batch.folder, batch.flags) == (file.parent, flags):
                break
        else:
            batch = Batch(file.parent, flags)
            batches.append(batch)
        batch.files.append(file)
        batch.names |= names
    return sorted(batches, key=lambda batch: -len(batch.files))


def passes_joined(batch: Batch, build: Path, tidy: list[str]) -> bool:
    # The static analyzer follows paths in included files only if the main one has this word in its name.
    with tempfile.NamedTemporaryFile("w", prefix="UnifiedSource", suffix=".cpp", dir=build) as joined:
        joined.writelines(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in batch.files)
        joined.flush()
        config = next(path for folder in batch.files[0].parents if (path := folder / ".clang-tidy").exists())
        command = [*tidy, f"--config-file={config}", joined.name, "--", *(batch.flags or []), "-Wno-shadow"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


def passes_alone(file: Path, build: Path, tidy: list[str]) -> bool:
    done = subprocess.run([*tidy, "-p", build, file], capture_output=True, text=True, check=False)
    sys.stderr.write(done.stdout + re.sub(r"^\d+ warnings? generated\.\n", "", done.stderr, flags=re.MULTILINE))
    return done.returncode == 0


def main() -> int:
    build, tidy = Path(sys.argv[1]), sys.argv[2:]
    files = [Path(name).resolve() for name in sys.stdin.read().split("\0") if name]

    def count_failures(batch: Batch) -> int:
        if len(batch.files) > 1 and passes_joined(batch, build, tidy):
            return 0
        failures = sum(not passes_alone(file, build, tidy) for file in batch.files)
        if len(batch.files) > 1 and not failures:
            print(f"{len(batch.files)} files of {batch.folder} pass only apart, which is slower.", file=sys.stderr)
        return failures

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 1 if sum(pool.map(count_failures, make_batches(files, read_flags(build)))) else 0


if __name__ == "__main__":
    sys.exit(main())
