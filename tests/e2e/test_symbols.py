import re
import shutil
from pathlib import Path

import pytest

from support.tracing import ROOT, Report, layertrace, run, succeed, trace

SOURCE = ROOT / "tests/programs/symbols.cpp"
EXPORTED, LOCAL, INLINED = 501, 502, 503
IDENTITIES = ["-Wl,--build-id", "-Wl,--build-id=none"]


def build(*flags, output="program", compiler="c++"):
    Path(output).parent.mkdir(exist_ok=True)
    succeed(compiler, "-O1", "-rdynamic", *flags, SOURCE, "-o", output)


def stack(report, size):
    return report.row("leaks", total_bytes=size)["stack"]


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if comment in line)


def assert_fully_named(report):
    inner, outer, main = stack(report, INLINED)[:3]
    assert re.fullmatch(
        rf"engine::inlined_function(\(\))? at {SOURCE}:{line_of('the inlined line')} \(program, inlined\)", inner
    )
    assert outer == f"engine::local_function() at {SOURCE}:{line_of('the calling line')} (program)"
    assert main.startswith("main at ")


def assert_only_exports_named(report):
    assert stack(report, EXPORTED)[0].startswith("engine::exported_function(int) (program+0x")
    assert re.fullmatch(r"program\+0x[0-9a-f]+", stack(report, LOCAL)[0])


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("c++", "-g"), ("c++", "-gdwarf-4 -no-pie"), ("c++", "-g -gz -flto"), ("clang++", "-g -static-libstdc++")],
)
def test_lines_and_inlined_frames(compiler, flags):
    build(*flags.split(), compiler=compiler)
    assert_fully_named(trace("./program"))


def test_names_without_debug_information():
    build()
    assert stack(trace("./program"), LOCAL)[0].startswith("engine::local_function() (program+0x")


def test_stripped_code_is_an_offset_that_addr2line_agrees_with():
    build("-g", output="whole")
    succeed("strip", "whole", "-o", "program")
    report = trace("./program")
    assert_only_exports_named(report)
    offset = stack(report, INLINED)[0].split("+")[1]
    assert f"symbols.cpp:{line_of('the inlined line')}" in run("addr2line", "-e", "whole", offset).stdout.decode()


@pytest.mark.parametrize("identity", IDENTITIES)
def test_record_and_pack_keep_names_after_the_binary_is_deleted(identity):
    build("-g", identity)
    layertrace("record", "-o", "recorded", "--", "./program")
    trace("./program")
    layertrace("pack", "capture", "-o", "run.ltcap")
    Path("program").unlink()
    shutil.rmtree("capture")
    layertrace("pack", "recorded", "-o", "late.ltcap")
    for capture in ("recorded", "run.ltcap", "late.ltcap"):
        assert_fully_named(Report(capture))
        assert "missing_module" not in Report(capture).codes()


@pytest.mark.parametrize("identity", IDENTITIES)
def test_a_bare_capture_names_exports_and_symbols_finds_the_rest(identity):
    build("-g", identity)
    trace("./program")
    Path("store/deep").mkdir(parents=True)
    Path("program").rename("store/deep/renamed")
    build("-g", identity, "-DLOCAL_NAME=other_function", output="store/program")

    assert_only_exports_named(Report("capture"))
    assert "missing_module" in Report("capture").codes()
    assert_fully_named(Report("capture", "--symbols", "store"))


@pytest.mark.parametrize("identity", IDENTITIES)
def test_symbols_finds_the_original_of_a_stripped_binary(identity):
    build("-g", identity, output="store/original")
    succeed("strip", "store/original", "-o", "program")
    layertrace("record", "-o", "capture", "--", "./program")
    assert_only_exports_named(Report("capture"))
    assert_fully_named(Report("capture", "--symbols", "store"))


def test_a_separate_debug_file_is_found_by_its_link():
    build("-g", "-Wl,--build-id")
    succeed("objcopy", "--only-keep-debug", "program", "program.debug")
    succeed("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", "program")
    assert_fully_named(trace("./program"))


@pytest.mark.parametrize("identity", IDENTITIES)
@pytest.mark.parametrize("change", ["-DLOCAL_NAME=other_function", "-O0"])
def test_a_different_build_at_the_same_path_is_refused(identity, change):
    build("-g", identity)
    trace("./program")
    build("-g", identity, change)
    report = Report("capture")
    assert_only_exports_named(report)
    assert "different_build" in report.codes("warning")
