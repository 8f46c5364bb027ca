"""Help, the manual page and completion, read by the real tools."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from support.tracing import LAYERTRACE, PROGRAMS, ROOT, SHIM, Report, environment, layertrace, run, succeed, text

# What is typed before the tab key, and the line after it.
COMPLETIONS = [
    ("collec", "collectives"),
    ("--vers", "--version"),
    ("record --leak", "record --leak-check"),
    ("leaks run --ret", "leaks run --retained"),
    ("report --ret", "report --ret"),
    ("report --format ma", "report --format markdown"),
    ("report --format=ma", "report --format=markdown"),
    ("export --format par", "export --format parquet"),
    ("report --table api_", "report --table api_calls"),
    ("report --table leaks,api_", "report --table leaks,api_calls"),
    ("diff --table diff_lay", "diff --table diff_layers"),
    ("tables diagn", "tables diagnostics"),
    ("completion z", "completion zsh"),
    ("record --only heap,fi", "record --only heap,files"),
    ("report mine.l", "report mine.ltcap"),
    ("diff a mine.l", "diff a mine.ltcap"),
    ("report --top mine.l", "report --top mine.l"),
    ("record -o mine", "record -o mine-folder"),
    ("record -- my-infer", "record -- my-inference"),
    ("record -o out --cpu my-infer", "record -o out --cpu my-inference"),
    ("record -- ./bin/my-infer", "record -- ./bin/my-inference"),
    ("record -- my-inference mine.l", "record -- my-inference mine.ltcap"),
    ("record my-inference --leak", "record my-inference --leak"),
    ("record -- layertrace collec", "record -- layertrace collectives"),
]
# Each binds control-T to keep the line in a file, and to clear it.
BASH = """source <(layertrace completion bash)
keep() { echo "$READLINE_LINE" >>lines; READLINE_LINE=; }
bind -x '"\\C-t": keep'
echo ready >lines"""
ZSH = """keep() { print -r -- $BUFFER >>lines; BUFFER=; }
zle -N keep; bindkey -e; bindkey '^T' keep
echo ready >lines"""
COMPINIT = "autoload compinit; compinit -uD\n"
SETUPS = {
    "bash": "source /usr/share/bash-completion/bash_completion\n" + BASH,
    "bash alone": BASH,
    "zsh": "layertrace completion zsh >bin/_layertrace; fpath+=($PWD/bin)\n" + COMPINIT + ZSH,
    "zsh sourced": COMPINIT + "source <(layertrace completion zsh)\n" + ZSH,
}


@pytest.fixture
def variables():
    Path("mine.ltcap").touch()
    Path("mine-folder").mkdir()
    Path("bin").mkdir()
    Path("bin/my-inference").touch(0o755)
    return {"PATH": f"{Path('bin').resolve()}:{LAYERTRACE.parent}:/usr/bin:/bin", "HOME": Path.cwd(), "TERM": "xterm"}


def commands():
    return re.findall(r"^  ([a-z]+)  ", text("--help"), re.MULTILINE)


@pytest.mark.parametrize("shell", SETUPS)
def test_a_shell_completes(shell, variables):
    # Only bash-completion knows other programs' arguments.
    cases = COMPLETIONS[:-1] if shell == "bash alone" else COMPLETIONS
    Path(".bashrc" if "bash" in shell else ".zshrc").write_text(SETUPS[shell])
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", shell.split()[0], "-i"]
    lines = Path("lines")
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment(**variables)) as process:
        screen = b""

        def wait_until(condition):
            nonlocal screen
            for _ in range(6000):
                if condition():
                    return
                if select.select([ours], [], [], 0.01)[0]:
                    screen += os.read(ours, 65536)
            pytest.fail(screen.decode())

        try:
            wait_until(lambda: b"\x1b[?2004h" in screen)  # its editor has the terminal
            for count, (typed, _) in enumerate(cases, 2):
                os.write(ours, f"layertrace {typed}\t\x14".encode())
                wait_until(lambda count=count: lines.read_text().count("\n") == count)
        finally:
            process.kill()
    os.close(ours)
    os.close(theirs)
    completed = [line.removeprefix("layertrace ").rstrip(" ,/") for line in lines.read_text().splitlines()[1:]]
    assert completed == [line for _, line in cases]


def test_fish_completes(variables):
    script = "layertrace completion fish | source\nfor typed in $argv; complete -C $typed; echo ---; end"
    done = run("fish", "-c", script, *(f"layertrace {typed}" for typed, _ in COMPLETIONS), env=variables)
    assert done.stderr == b""
    for (typed, line), answer in zip(COMPLETIONS, done.stdout.decode().split("---\n")[:-1], strict=True):
        offers = [offer.split("\t")[0].rstrip("/") for offer in answer.splitlines()]
        offers = [offer for offer in offers if offer.startswith(typed.split()[-1])]  # it offers near misses too
        assert offers == ([] if typed == line else [line.split()[-1]]), typed


def test_the_manual_is_clean_and_whole():
    page = text("manual")
    Path("layertrace.1").write_text(page)
    assert run("groff", "-man", "-ww", "-z", "layertrace.1").stderr == b""
    done = run("man", "--warnings=w", "-l", "layertrace.1", env={"MANWIDTH": 80, "LC_ALL": "C.UTF-8"})
    assert (done.returncode, done.stderr) == (0, b"")
    assert "layertrace - find" in succeed("lexgrog", "layertrace.1")

    shown = done.stdout.decode()
    sections = dict(re.findall(r"^   layertrace (\w+)(.*?)(?=^ {0,3}\S)", shown, re.MULTILINE | re.DOTALL))
    assert list(sections) == commands() and len(sections) > 20
    for command, section in sections.items():
        options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text(command, "--help"), re.MULTILINE))
        assert options - set(re.findall(r"--[\w-]+", section)) == {"--help"}
    assert not re.search(r"\b20\d\d\b", page)

    read = succeed("grep", "-rhoE", '"LAYERTRACE_[A-Z_]+"', ROOT / "preload", ROOT / "analyzer")
    described = re.findall(r"^ {7}(LAYERTRACE_\w+)$", shown[shown.index("\nENVIRONMENT") :], re.MULTILINE)
    assert set(described) == set(read.replace('"', "").split())


def test_help_fits_a_window():
    for command in commands():
        lines = text(command, "--help").splitlines()
        assert any(line.startswith(f"Usage: layertrace {command}") for line in lines)
        assert max(map(len, lines)) <= 100, command


def test_version():
    done = layertrace("--version")
    assert re.fullmatch(rb"layertrace \d+\.\d+\.\d+\n", done.stdout)
    assert b"capture format 1" in done.stderr


def test_the_shim_is_where_it_says():
    assert text("shim") == f"{SHIM}\n"
    succeed("sh", "-c", 'LD_PRELOAD=$("$0" shim) "$1"', LAYERTRACE, PROGRAMS / "growth")
    assert Report(*Path().glob("layertrace-growth-*")).summary["events"] > 0


def test_record_hands_every_option_to_the_shim():
    given = {"--engines": "off", "--cpu-rate": "50", "--cupti": ".", "--only": "heap,files", "--delay": "1h"}
    arguments = [word for pair in given.items() for word in pair]
    seen = text("record", "-q", *arguments, "--no-nvml", "--leak-check=false", "--", "env").splitlines()
    settings = dict(line.split("=", 1) for line in seen if line.startswith("LAYERTRACE_"))
    assert Path(settings.pop("LAYERTRACE_OUTPUT")).is_dir()
    assert settings == {
        "LAYERTRACE_ENGINES": "off",
        "LAYERTRACE_CPU_RATE": "50",
        "LAYERTRACE_CUPTI": f"{Path.cwd()}/.",
        "LAYERTRACE_ONLY": "heap,files",
        "LAYERTRACE_DELAY": "1h",
        "LAYERTRACE_NO_NVML": "1",
    }


def test_a_bad_variable_stops_only_the_command_that_reads_it():
    bad = {"LAYERTRACE_DELAY": "soon"}
    assert b"--delay: it needs a time" in layertrace("record", "true", env=bad, status=2).stderr
    layertrace("shim", env=bad)
