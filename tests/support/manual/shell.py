"""Runs a page's commands in bash, as a reader would type them."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from support.manual.exceptions import MOVED_PATHS, NOT_RUN, SHOWN
from support.tracing import LAYERTRACE

# With the stand-ins, these are all of PATH. So a new command of apt, sudo or docker fails, and changes nothing.
TOOLS = "bash basename cat cp dd dirname env flatc grep gzip head hostname jq ls mkdir mkfifo mv rm sed sh sleep tail"
TOOLS += " tar tee zstd"

ABSOLUTE_PATH = re.compile(r"""[\s=<>]["']?(/(?!dev/null\b)\w\S*)""")
# All else that layertrace says on standard error is a complaint. The stand-ins for servers end by SIGTERM.
NOTES = r"wrote |--fail-on |this is \w+ memory|\S+ was ended by signal 15 "
COMPLAINT = re.compile(rf"^layertrace: (?!{NOTES})|^ERROR: ld\.so|: command not found$", re.M)
GATE_HELD = re.compile(r"^layertrace: --fail-on .* holds", re.M)

# A reader waits for a server to start. Its stand-in makes one of these files when it has.
IN_BACKGROUND = """rm -f listening listening.sock; export IN_BACKGROUND=1
{}
unset IN_BACKGROUND; until [[ -s listening || -S listening.sock ]] || ! kill -0 $!; do sleep 0.02; done"""


def without_comments(text):
    return re.sub(r"\s+# .*", "", text)


def left_out(entry, block):
    named = [command for command in block if entry.words in without_comments(command.text)]
    return block if named and entry.whole_block else named


def sessions_of(page):
    """The commands that share a shell and a directory: all of a recipe's, or one block's on any other page."""
    sessions = []
    for block in page.shell_blocks():
        skipped = [command for entry in NOT_RUN if entry.page == page.name for command in left_out(entry, block)]
        sessions.append([command for command in block if command not in skipped])
    if page.name.startswith("docs/recipes/"):
        sessions = [[command for block in sessions for command in block]]
    return [commands for commands in sessions if commands]


def as_run(command):
    text = without_comments(command.text)
    for path, place in MOVED_PATHS.items():
        text = text.replace(path, place)
    assert not ABSOLUTE_PATH.findall(" " + text), f"line {command.line} has an absolute path: {command.text}"
    return text


def script_of(commands, logs):
    parts = ["set -o pipefail"]
    for command in commands:
        text, log = as_run(command), logs / str(command.line)
        logged = f"{{ {text}\n}} >'{log}.out' 2>'{log}.err'; echo $? >'{log}.status'"
        parts.append(IN_BACKGROUND.format(logged) if text.endswith("&") else logged)
    return "\n".join([*parts, "kill $(jobs -p); wait"])


def run_session(commands, folder, stand_ins):
    """Returns the status, output and messages of each, as text. The status is None if the shell ended first."""
    home, logs, tools = (folder / name for name in ("home", "logs", "tools"))
    for directory in home, logs, tools:
        directory.mkdir(parents=True)
    for tool in (LAYERTRACE, *filter(None, map(shutil.which, TOOLS.split()))):
        (tools / Path(tool).name).symlink_to(tool)
    script = script_of(commands, logs)
    stand_ins.provide("\n".join(map(as_run, commands)), home)

    variables = {"PATH": f"{tools}:{home}", "HOME": str(home), "TMPDIR": str(folder), "LANG": "C.UTF-8"}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(["bash", "-c", script], cwd=home, env=variables, start_new_session=True, **quiet) as shell:
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(300)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)

    def read(command, kind):
        path = logs / f"{command.line}.{kind}"
        return path.read_text(errors="replace") if path.exists() else ""

    return [(read(one, "status").strip() or None, read(one, "out"), read(one, "err")) for one in commands]


def check_commands(page, stand_ins):
    """Each must succeed without a complaint. A gate may also hold, with status 1, since the stand-ins leak."""
    failures, printed = [], ""
    for commands in sessions_of(page):
        results = run_session(commands, Path(f"line-{commands[0].line}").resolve(), stand_ins)
        for command, (status, output, messages) in zip(commands, results, strict=True):
            printed += output + messages
            if status != ("1" if GATE_HELD.search(messages) else "0") or COMPLAINT.search(messages):
                failures.append(f"{page.name}:{command.line}: {command.text}\nstatus {status}\n{messages[-2000:]}")
    if failures:
        advice = "Mend the page, add to support/manual/stand_ins.py, or list it in support/manual/exceptions.py."
        raise AssertionError("\n".join([*failures, advice]))
    for words in SHOWN.get(page.name, ()):
        assert words in page.text and words in printed, f"{words}\n{printed}"
