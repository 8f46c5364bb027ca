"""The shim as it was built here, in programs that run on the real C libraries of old distributions."""

import signal
from collections import Counter

import pytest

from support.tracing import BUILD, ROOT, preloaded, run, succeed, trace, trace_unchanged

SOURCES = ROOT / "tests/programs"
WHICH_GLIBC = """
#include <gnu/libc-version.h>
#include <stdio.h>
int main(void) { puts(gnu_get_libc_version()); }
"""


class Glibc:
    def __init__(self, version):
        self.version = version
        self.prefix = BUILD / "glibc" / version
        self.root = self.prefix / "x86_64-conda-linux-gnu/sysroot"

    def compile(self, output, *arguments, **options):
        # The compiler's own places come before a sysroot's, unless they are named.
        places = [f"--sysroot={self.root}", f"-B{self.root}/usr/lib64", f"-L{self.root}/lib64", f"-I{SOURCES}"]
        defines = ["-D_GNU_SOURCE", "-Dgettid()=syscall(186)"]
        succeed("cc", *places, *defines, "-O2", "-g", "-w", "-o", output, *arguments, **options)
        return f"./{output}"

    def program(self, *arguments, **options):
        loader = f"--dynamic-linker={self.root}/lib64/ld-linux-x86-64.so.2"
        link = f"-Wl,{loader},--disable-new-dtags,-rpath,{self.root}/lib64:{self.prefix}/lib:$ORIGIN"
        return self.compile("program", *arguments, link, "-pthread", "-ldl", **options)

    def program_of(self, text):
        return self.program("-xc", "-", "-xnone", input=text.encode(), stdin=None)


@pytest.fixture(params=["2.17", "2.28"])
def glibc(request):
    return Glibc(request.param)


def test_the_program_runs_on_that_glibc_and_is_recorded(glibc):
    program = glibc.program_of(WHICH_GLIBC)
    assert succeed(program) == f"{glibc.version}\n"
    assert trace_unchanged(program).summary["complete"]


def test_threads_have_whole_stacks(glibc):
    report = trace_unchanged(glibc.program(SOURCES / "threads.c"))
    assert report.blocks_from("leave_blocks") == 21000
    assert all(row["stack_complete"] for row in report.leaks_from("leave_blocks"))


def test_modules_may_come_and_go_on_several_threads(glibc):
    glibc.compile("libplain_plugin.so", SOURCES / "hazards/plain_plugin.c", "-shared", "-fPIC")
    report = trace_unchanged(glibc.program(SOURCES / "hazards/many.c"), "loads", "400")
    assert report.blocks_from("plugin_allocate") == 400
    assert not report.codes("warning", "error")


def test_a_hook_with_nothing_behind_it_is_withdrawn(glibc):
    # Here the shim lies in a gap between the loader's segments.
    assert trace_unchanged(glibc.program(SOURCES / "plugin_host.c")).summary["complete"]


def test_a_stack_stops_at_generated_code(glibc):
    source = """
    #include <string.h>
    #include <sys/mman.h>
    #include "check.h"
    OWN_FRAME void leave_block(void) { use(malloc(5)); }
    int main(void) {
      void* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      memcpy(code, "\\x50\\xff\\xd7\\x59\\xc3", 5);  // push %rax; call *%rdi; pop %rcx; ret
      for (int round = 0; round < 10; ++round) ((void (*)(void (*)(void)))code)(leave_block);
    }
    """
    (leak,) = trace_unchanged(glibc.program_of(source)).leaks_from("leave_block")
    assert (leak["count"], leak["stack_complete"]) == (10, False)


def test_the_first_thread_key_and_high_descriptors_are_the_programs(glibc):
    source = """
    #include <pthread.h>
    #include <sys/stat.h>
    #include "check.h"
    int main(void) {
      pthread_key_t key;
      struct stat status;
      CHECK(pthread_key_create(&key, NULL) == 0 && key == 0);
      for (int number = 512; number < 1024; ++number) CHECK(fstat(number, &status) != 0);
    }
    """
    assert trace_unchanged(glibc.program_of(source)).summary["complete"]


def test_a_kill_loses_nothing(glibc):
    source = """
    #include <signal.h>
    #include "check.h"
    int main(void) { for (int round = 0; round < 5000; ++round) use(malloc(3)); raise(SIGKILL); }
    """
    assert trace(glibc.program_of(source), status=-signal.SIGKILL).blocks_from("main") == 5000


def test_a_warning_names_its_cause(glibc):
    done = run(glibc.program_of(WHICH_GLIBC), env=preloaded("program/capture"))
    assert done.returncode == 0 and b": Not a directory. " in done.stderr


def test_the_leak_check_is_right_or_says_why_it_cannot_be(glibc):
    report = trace_unchanged(glibc.program(SOURCES / "lost_with_threads.c"), env={"LAYERTRACE_LEAK_CHECK": 1}, status=3)
    lost = Counter()
    for row in report.rows("leaks", kind="unreachable"):
        lost[row["stack"][0].split()[0]] += row["total_bytes"]
    if glibc.version == "2.17":
        assert not lost and "__libc_memalign" in report["leak_scans"][0]["reason"]
    else:
        assert lost == {"lose_by_ending": 2003, "lose_deep_in_stack": 1003}
