"""Has the end-to-end tests trace the aarch64 programs with the aarch64 shim, and report with this machine's analyzer.

A test that needs to trace one of this machine's own programs is skipped. tools/cross loads this with `-p cross.plugin`.
"""

import shutil
import subprocess
from pathlib import Path

import pytest

from cross.limits import why_not
from cross.machines import CROSS, SYSROOT, UserEmulator, VirtualMachine

pytest.register_assert_rewrite("support")
from support import tracing  # noqa: E402

NATIVE_SHIM, NATIVE_INFERENCE, run_natively = tracing.SHIM, tracing.INFERENCE, tracing.run
ANALYZER = CROSS / "bin/layertrace"
COMPILERS = {"cc": "aarch64-linux-gnu-gcc", "c++": "aarch64-linux-gnu-g++"}
machines = []


def is_aarch64(program):
    if not Path(program).is_file():
        return False
    with open(program, "rb") as file:
        header = file.read(20)
    return header[:4] == b"\x7fELF" and header[18:] == b"\xb7\0"


def run(program, *arguments, env=None, **options):
    if program in COMPILERS:
        return run_natively(COMPILERS[program], f"--sysroot={SYSROOT}", *arguments, env=env, **options)
    if program == tracing.LAYERTRACE and arguments[:1] == ("record",):
        if isinstance(machines[0], UserEmulator) or not any(map(is_aarch64, arguments)):
            pytest.skip("the launcher starts a program of this machine's, or needs exec")
        program = ANALYZER
    variables = {"PATH": "/usr/bin:/bin"} | {name: str(value) for name, value in (env or {}).items()}
    if not is_aarch64(program):
        if str(tracing.SHIM) in variables.get("LD_PRELOAD", "") or not shutil.which(program):
            pytest.skip("it traces a program of this machine's")
        return run_natively(program, *arguments, env=env, **options)
    if options.keys() - {"cwd"} and isinstance(machines[0], VirtualMachine):
        pytest.skip("it gives the program descriptors or limits")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options
    return machines[0].run([program, *arguments], variables, timeout=600, **options)


tracing.SHIM = CROSS / "lib/libtrace.so"
tracing.PROGRAMS = CROSS / "tests/programs"
tracing.INFERENCE = CROSS / "demo/inference"
tracing.run = run


def pytest_addoption(parser):
    parser.addoption("--kernel", type=Path, help="boot the kernel of this unpacked package, instead of using qemu-user")
    parser.addoption("--page-bytes", type=int, default=4096, help="the size of pages that qemu-user claims")


@pytest.fixture(scope="session", autouse=True)
def machine(request, tmp_path_factory):
    kernel, page_bytes = map(request.config.getoption, ("kernel", "page_bytes"))
    scratch = tmp_path_factory.getbasetemp()
    machines.append(VirtualMachine(kernel, scratch) if kernel else UserEmulator(scratch, page_bytes))
    yield machines[0]
    machines.pop().close()


def pytest_collection_modifyitems(config, items):
    for item in items:
        if reason := why_not(item.nodeid, has_kernel=config.getoption("kernel") is not None):
            item.add_marker(pytest.mark.skip(reason))
