"""What `cmake --install` and CPack make, used away from the build."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.tracing import BUILD, INFERENCE, LAYERTRACE, PROGRAMS, ROOT, SHIM, Report, preloaded, run, succeed

IN_ROOT = ["unshare", "--map-root-user", shutil.which("chroot", path=f"{os.environ['PATH']}:/usr/sbin")]


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    place = tmp_path_factory.mktemp("packages")
    succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", place)
    return place


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Installed in one place, and moved to another with a space in its name."""
    place = tmp_path_factory.mktemp("installed")
    succeed("cmake", "--install", BUILD, "--strip", "--prefix", place / "first")
    return (place / "first").rename(place / "my tools")


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


def test_a_moved_tree_records_and_reports_through_a_link(tree):
    Path("layertrace").symlink_to(tree / "bin/layertrace")
    assert succeed("./layertrace", "shim") == f"{tree}/lib/layertrace/libtrace.so\n"
    succeed(INFERENCE, "--make-weights", "weights.bin")
    succeed("./layertrace", "record", "-o", "capture", "--", INFERENCE, "weights.bin")
    assert json.loads(succeed("./layertrace", "report", "capture", "--format", "json")) == Report("capture")
    assert Report("capture").rows("layers", path="request/layer.5")


def test_a_recorded_program_gets_nothing_of_the_bundle(tree):
    def seen_under(layertrace, capture):
        return succeed(layertrace, "record", "-q", "-o", capture, "--", "sh", "-c", "env; cat /proc/$$/maps")

    def variables(text):
        return set(re.findall(r"^(\w+)=", text, re.MULTILINE)) - {"LD_LIBRARY_PATH"}  # for the space

    installed = seen_under(tree / "bin/layertrace", "installed")
    assert "libtrace.so" in installed and "layertrace/runtime" not in installed
    assert variables(installed) == variables(seen_under(LAYERTRACE, "built"))


def test_the_tarball_needs_no_other_file(packages):
    if run(*IN_ROOT, "/", "true").returncode != 0:
        pytest.skip("this user may not change the root directory")
    (tarball,) = packages.glob("*.tar.gz")
    Path("root").mkdir()
    succeed("tar", "-xf", tarball, "-C", "root", "--strip-components=1")
    succeed(LAYERTRACE, "record", "-q", "-o", "root/capture", "--", PROGRAMS / "threads")
    Path("root/known.txt").write_text("leak:café\r\n", encoding="utf-16")

    def alone(*arguments):
        return succeed(*IN_ROOT, "root", "/bin/layertrace", *arguments)

    assert json.loads(alone("report", "/capture", "--format", "json"))["leaks"] == Report("root/capture")["leaks"]
    assert "leave_blocks at" in alone("leaks", "/capture", "--retained")
    assert "Unused: café" in alone("leaks", "/capture", "--suppressions", "/known.txt")
    assert alone("query", "/capture", "SELECT count(*) FROM threads", "--format", "csv").split()[1] == "1002"
    if (BUILD / "lib/liblayertrace-parquet.so").exists():
        alone("export", "/capture", "--format", "parquet", "-o", "/tables")
        assert next(Path("root/tables").rglob("*.parquet")).read_bytes().startswith(b"PAR1")


def test_the_deb_has_the_same_files_and_none_where_libtraces_are(packages, tree):
    (deb,) = packages.glob("layertrace_*.deb")
    succeed("dpkg-deb", "--extract", deb, "unpacked")
    assert files_under(Path("unpacked/usr")) == files_under(tree)
    assert os.listdir("unpacked/usr/lib") == ["layertrace"]
    version = succeed("dpkg-deb", "--field", deb, "Version").strip()
    assert version in succeed("unpacked/usr/bin/layertrace", "--version")
    assert succeed("dpkg-deb", "--field", deb, "Depends") == "libc6 (>= 2.17)\n"
    assert "layertrace" in succeed("man", "-M", "unpacked/usr/share/man", "layertrace")


def test_the_installed_shim_alone_records(tree):
    shim = shutil.copy(tree / "lib/layertrace/libtrace.so", Path.cwd())
    succeed(PROGRAMS / "threads", env=preloaded("capture") | {"LD_PRELOAD": shim})
    assert Report("capture").blocks_from("leave_blocks") == 21000

    # test_harmlessness.py holds the built one to exporting only hooks, and needing only glibc.
    assert succeed("nm", "--dynamic", shim) == succeed("nm", "--dynamic", SHIM)
    assert "PATH" not in succeed("readelf", "--dynamic", shim)


def test_each_bundled_library_has_its_notice_and_licence(tree):
    glibc = dict.fromkeys(["c", "m", "dl", "rt", "pthread"], "glibc")
    works = glibc | {"dw": "elfutils", "elf": "elfutils", "z": "zlib", "bz2": "bzip2", "sqlite3": "sqlite"}
    notices = (ROOT / "NOTICES.md").read_text().lower()
    licences = tree / "share/doc/layertrace/licenses"
    licensed = (licences / "SOURCES").read_text() + " ".join(os.listdir(licences)) + " parquet"  # which is Arrow's
    names = [path.name.removeprefix("lib").split(".")[0] for path in (tree / "lib/layertrace/runtime").glob("lib*")]
    assert "stdc++" in names
    for name in names:
        work = works.get(name, name.removesuffix("_s"))
        assert work in notices and (work in licensed or f"lib{name}" in licensed), name


def test_a_starter_that_was_copied_alone_says_what_is_missing(tree):
    done = run(shutil.copy(tree / "bin/layertrace", "./layertrace"), "--version")
    assert done.returncode == 2 and b"lib/layertrace/runtime" in done.stderr and b"Keep bin and lib" in done.stderr
