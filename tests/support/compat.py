"""The captures that tests/compat keeps of each format version."""

import tarfile

from support.tracing import ROOT

VERSIONS = sorted(path for path in (ROOT / "tests/compat").iterdir() if path.is_dir())


def unpack(version):
    """Makes ./capture and ./capture.ltcap."""
    with tarfile.open(version / "capture.tar.xz") as archive:
        for member in archive:
            archive.makedir(member, member.name) if member.isdir() else archive.makefile(member, member.name)


def packed(version):
    """The content of its capture.ltcap."""
    with tarfile.open(version / "capture.tar.xz") as archive:
        return archive.extractfile("capture.ltcap").read()
