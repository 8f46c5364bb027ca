"""A capture is its owner's alone, holds no secret, and cannot be turned against whoever records it."""

import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from support.hazards import compile_c
from support.tracing import PROGRAMS, PYTHON, SHIM, Report, layertrace, preloaded, run, succeed, trace

STRANGER = 54321
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's files")


def content_of(capture):
    streams = (run("zstd", "-dc", path).stdout for path in Path(capture).glob("*.ltstream"))
    return b"".join([*streams, *(path.read_bytes() for path in Path(capture).iterdir())])


def test_every_file_is_its_owners_alone_whatever_the_umask():
    command = [PROGRAMS / "endings", "kill", "10"]
    layertrace("record", "-o", "capture", "--", *command, status=-9, umask=0)
    layertrace("pack", "capture", umask=0)
    paths = [Path("capture"), Path("capture.ltcap"), *Path("capture").iterdir()]
    assert {path.suffix for path in paths} >= {".ltstream", ".ltspool", ".ltsymbols"}
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize(("ending", "status"), [("true", 0), ("kill -9 $$", -9)])
def test_no_variable_content_or_secret_argument_is_recorded(ending, status):
    Path("input").write_text("confidential\n")
    script = f"cat input; /bin/true --password=$SECRET; {ending}"
    report = trace(
        "sh", "-c", script, "--api-key", "hunter2", env={"SECRET": "swordfish", "PLAIN": "xyzzy"}, status=status
    )
    assert report.summary["command"].endswith("--api-key ***")
    content = content_of("capture")
    assert b"--api-key" in content and b"true --password=***" in content
    assert [word for word in (b"hunter2", b"swordfish", b"PLAIN", b"xyzzy", b"confidential") if word in content] == []


@pytest.mark.parametrize("plant", ["ln -s ../victim", "ln victim", "ln -s ../absent", "mkfifo"])
def test_what_is_planted_under_the_names_of_a_captures_files_is_left_alone(plant):
    Path("victim").write_text("kept")
    Path("capture").mkdir()
    stem = f"capture/{socket.gethostname()}-$$"
    planting = "; ".join(f"{plant} {stem}-{name}" for name in ("0.ltstream", "0.ltspool", "1.ltspool"))
    succeed("sh", "-c", f"{planting}; LD_PRELOAD={SHIM} LAYERTRACE_OUTPUT=capture exec {PROGRAMS}/heap_family")
    assert Path("victim").read_text() == "kept" and not Path("absent").exists()
    (stream,) = Path("capture").glob("*-1.ltstream")
    assert Report(shutil.copy(stream, ".")).blocks_from("leave_blocks") == 10


@needs_root
@pytest.mark.parametrize("launcher", [False, True])
@pytest.mark.parametrize("output", ["shared/link", "shared/link/capture"])
def test_nothing_is_made_through_another_users_link(output, launcher):
    Path("target").mkdir()
    Path("shared").mkdir()
    Path("shared").chmod(0o1777)
    Path("shared/link").symlink_to("../target")
    os.lchown("shared/link", STRANGER, STRANGER)
    command = ["sh", "-c", "/bin/echo runs"]
    done = layertrace("record", "-o", output, "--", *command) if launcher else run(*command, env=preloaded(output))
    (warning,) = done.stderr.decode().splitlines()
    assert "symbolic link" in warning and done.stdout == b"runs\n"
    assert list(Path("target").iterdir()) == []


@needs_root
def test_a_directory_that_is_swapped_for_a_link_gets_no_later_childs_files():
    Path("target").mkdir()
    swap = f"os.rename('capture', 'moved'); os.symlink('target', 'capture'); os.lchown('capture', {STRANGER}, 0)"
    done = run(PYTHON, "-c", f"import os; {swap}; os.fork() or open('/dev/null')", env=preloaded("capture"))
    assert b"symbolic link" in done.stderr and list(Path("target").iterdir()) == []


def test_ones_own_link_is_followed():
    Path("disk").mkdir()
    Path("capture").symlink_to("disk")
    assert trace("true").summary["complete"] and list(Path("disk").iterdir())


@pytest.fixture
def public_shim():
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        yield Path(shutil.copy(SHIM, directory))


@needs_root
@pytest.mark.parametrize("bit", [0o4000, 0o2000])
def test_the_shim_is_inert_in_a_program_that_gains_privileges(bit, public_shim):
    # Linked to the shim, it loads it as /etc/ld.so.preload would. Its child has no privilege left to show.
    source = """
        #define _GNU_SOURCE
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/auxv.h>
        #include <unistd.h>
        int main(int count, char** arguments) {
          long pages = 0;
          fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages);
          printf("%lu %d\\n", getauxval(AT_SECURE), pages < 4096);
          fflush(stdout);
          if (count == 1 && !setresuid(0, 0, 0) && !setresgid(0, 0, 0)) execl("child", "child", "x", NULL);
        }
    """
    program = compile_c("privileged", source, f"-Wl,--no-as-needed,-rpath,{public_shim.parent}", public_shim)
    shutil.copy(program, "child")
    Path().chmod(0o777)  # so that the other user could write a capture
    os.chown(program, STRANGER, STRANGER)
    program.chmod(0o755 | bit)
    variables = {"LAYERTRACE_OUTPUT": "capture", "LAYERTRACE_LEAK_CHECK": 1, "LAYERTRACE_CPU": 1}
    done = run(program, env=variables)
    if done.stdout.startswith(b"0"):
        pytest.skip("privileges cannot be gained here")
    assert (done.stdout, done.stderr) == (b"1 1\n0 1\n", b"") and not Path("capture").exists()

    said = layertrace("record", "-o", "capture", "--", program).stderr
    assert (b"is setuid" if bit == 0o4000 else b"is setgid") in said
    assert run("./child", "x", env=variables).returncode == 0 and Path("capture").exists()
