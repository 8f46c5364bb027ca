"""The build of tests/fuzz, which tests/stress/install/sanitized.sh makes."""

from support.tracing import BUILD, run

SANITIZED = BUILD / "sanitized"
SANITIZED_LAYERTRACE = SANITIZED / "product/bin/layertrace"
FAULT_STATUS = 99
STRICT = {
    "ASAN_OPTIONS": f"exitcode={FAULT_STATUS}:detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": f"exitcode={FAULT_STATUS}:halt_on_error=1:print_stacktrace=1",
}


def sanitized(*arguments, statuses=(0,)):
    done = run(SANITIZED_LAYERTRACE, *arguments, env=STRICT)
    assert done.returncode in statuses, done.stderr.decode(errors="replace")
    return done.stdout
