"""The packages and a fresh clone, each in a minimal Debian root that has no CUDA."""

import json
import os
import shutil
import subprocess

import pytest

from support.tracing import BUILD, LAYERTRACE, PROGRAMS, ROOT, Report, succeed

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="debootstrap needs root")

ENTER = """
mount --bind "$0" "$0" && mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && mount --rbind /sys "$0/sys" &&
cd "$0" && pivot_root . mnt && umount -l /mnt && cd /root &&
exec env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
  PIP_CERT=/etc/ssl/certs/ca-certificates.crt sh -ec "$1"
"""
LICENCE = "usr/share/common-licenses/GPL-3"
COMPRESS = f"gzip -k /{LICENCE}"


class Root:
    def __init__(self, release, place):
        self.path = place / release
        self.home = self.path / "root"
        subprocess.run(["debootstrap", "--variant=minbase", release, self.path], check=True, stdout=subprocess.DEVNULL)
        # A network that inspects TLS has authorities of its own.
        own = "usr/local/share/ca-certificates"
        shutil.copytree(f"/{own}", self.path / own, dirs_exist_ok=True)

    def run(self, script):
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-c", ENTER, self.path, script], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-8000:]
        return done.stdout

    def report(self, layertrace, capture):
        return json.loads(self.run(f"{layertrace} report {capture} --format json"))


@pytest.fixture(scope="module")
def packages():
    succeed(ROOT / "tools/package")
    return BUILD / "packages"


@pytest.mark.parametrize("release", ["bullseye", "bookworm", "trixie"])
def test_the_packages_work_and_captures_travel_both_ways(packages, release, tmp_path):
    root = Root(release, tmp_path)
    shutil.copytree(packages, root.home, dirs_exist_ok=True)

    def assert_reads_the_licence(report):
        (row,) = [row for row in report["files"] if row["path"] == f"/{LICENCE}"]
        assert row["read_bytes"] == (root.path / LICENCE).stat().st_size

    root.run(
        f"tar -xf layertrace-*.tar.gz && mv layertrace-*/ tools && LD_PRELOAD=$(tools/bin/layertrace shim) {COMPRESS}"
    )
    assert_reads_the_licence(root.report("tools/bin/layertrace", "layertrace-gzip-*"))
    assert_reads_the_licence(Report(*root.home.glob("layertrace-gzip-*")))

    root.run(
        f"dpkg --install layertrace_*.deb && layertrace doctor gzip && layertrace record -o inside -- {COMPRESS} -f"
    )
    assert_reads_the_licence(Report(root.home / "inside"))
    succeed(LAYERTRACE, "record", "-o", root.home / "outside", "--", PROGRAMS / "threads")
    assert root.report("layertrace", "outside")["leaks"] == Report(root.home / "outside")["leaks"]

    root.run("layertrace export outside --format parquet -o tables && dpkg --purge layertrace")
    assert not list(root.path.glob("usr/**/*layertrace*"))


def test_a_clone_builds_and_passes_from_nothing(tmp_path):
    root = Root("bookworm", tmp_path)
    succeed("git", "clone", f"file://{ROOT}", root.home / "layertrace")
    assert "request/layer.5 is slower than its peers" in root.run("layertrace/tools/demo")
    assert Report(root.home / "layertrace/build/demo/capture").rows("leaks", kind="growing")
    succeed(LAYERTRACE, "record", "-o", root.home / "outside", "--", PROGRAMS / "threads")
    assert root.report("layertrace/build/bin/layertrace", "outside")["leaks"] == Report(root.home / "outside")["leaks"]
    print(root.run("layertrace/tools/test")[-4000:])
