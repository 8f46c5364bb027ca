"""The shim declares CUPTI's interface for itself. This holds it against NVIDIA's headers and libraries."""

import re

import pytest

from support.cuda_double import DOUBLE, cupti_wheel, double_env, needs_double
from support.toolkit import NVIDIA, built
from support.tracing import PROGRAMS, PYTHON, ROOT, succeed, trace_unchanged

VERSIONS = ("11.8", "12.4", "12.8", "13.0", "13.5")
# The shim's record, NVIDIA's name for it, and the number of the form that CUDA 11.8 delivers.
RECORDS = [
    ("Kernel", "Kernel", 8),
    ("Copy", "Memcpy", 5),
    ("PeerCopy", "MemcpyPtoP", 4),
    ("Set", "Memset", 4),
    ("Synchronization", "Synchronization", 0),
    ("Overhead", "Overhead", 0),
    ("Context", "Context", 0),
    ("Device", "Device", 4),
]


@pytest.mark.parametrize("version", VERSIONS)
def test_every_field_that_is_read_lies_where_nvidias_headers_have_it(version):
    headers = cupti_wheel(version) / "include"
    declared = "".join(path.read_text() for path in headers.glob("cupti_activity*.h"))
    checks = []
    for ours, theirs, oldest in RECORDS:
        forms = [n for n in re.findall(rf"\}}\s*CUpti_Activity{theirs}(\d*);", declared) if int(n or 0) >= oldest]
        assert forms, theirs
        checks += [f"Check{ours}<CUpti_Activity{theirs}{form}>::kHold" for form in forms]

    # The driver's parameters need the cuda.h of their own version, so only those that the shim reads are kept.
    parameters = re.findall(r"typedef struct \w+ \{.*?\} \w+;", (headers / "generated_cuda_meta.h").read_text(), re.S)
    source = ROOT / "tests/abi/cupti.cpp"
    used = set(re.findall(r"\w+_params", source.read_text()))
    includes = ["cuda.h", "cupti_version.h", "cupti_activity.h"]
    with open("cupti.h", "w") as header:
        header.writelines(f"#include <{name}>\n" for name in includes)
        header.writelines(text for text in parameters if text.split()[-1][:-1] in used)
    folders = [f"-I{folder}" for folder in (".", ROOT, headers, NVIDIA / "include")]
    succeed("c++", "-std=c++20", "-fsyntax-only", "-w", *folders, f"-DRECORD_CHECKS={'&&'.join(checks)}", source)


@needs_double
@pytest.mark.parametrize("version", VERSIONS[:-1])
def test_nvidias_own_cupti_resolves_and_its_refusal_is_explained(version):
    """It finds no real driver behind the double's, as it would find none that it fits behind one too old."""
    (library,) = (cupti_wheel(version) / "lib").glob("libcupti.so.1*")
    report = trace_unchanged(built(PROGRAMS / "gpu_model"), "eager", env=double_env(LAYERTRACE_CUPTI=library))
    message = report.row("diagnostics", code="no_gpu_times")["message"]
    assert f"{library}: cuptiSubscribe gave CUPTI_ERROR_" in message and str(DOUBLE) not in message


@needs_double
def test_the_cupti_that_the_shim_loads_does_not_stand_in_for_the_programs_newer_one():
    newer, older = (cupti_wheel(version) / "lib" for version in ("12.8", "12.4"))
    script = (
        f"import ctypes; ctypes.CDLL('{DOUBLE}/libcuda.so.1').cuInit(0);"
        "ctypes.CDLL('libcupti.so.12').cuptiActivityEnableDriverApi"
    )
    report = trace_unchanged(PYTHON, "-c", script, env=double_env(LAYERTRACE_CUPTI=older, LD_LIBRARY_PATH=newer))
    assert str(older) in report.row("diagnostics", code="no_gpu_times")["message"]
