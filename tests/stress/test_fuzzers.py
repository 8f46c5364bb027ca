"""libFuzzer on each kind of input. LAYERTRACE_FUZZ_SECONDS says for how long; the corpora are kept in the build."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from fuzz import seeds
from support.sanitized import FAULT_STATUS, SANITIZED, STRICT
from support.tracing import ROOT, environment

SECONDS = int(os.environ.get("LAYERTRACE_FUZZ_SECONDS", 600))
# A zstd frame may ask for a window of 2 GiB, of which only what it fills is touched.
CAPS = ["-timeout=60", "-rss_limit_mb=2048", "-malloc_limit_mb=2100", "-max_len=200000"]
QUICKER = "malloc_context_size=2:quarantine_size_mb=16:allocator_release_to_os_interval_ms=-1"


@pytest.mark.parametrize("kind", ["capture", "kineto", "nsight"])
def test_a_fuzzer_finds_nothing(kind):
    Path("seeds").mkdir()
    getattr(seeds, kind)(Path("seeds"))
    corpus = SANITIZED / "corpus" / kind
    corpus.mkdir(parents=True, exist_ok=True)
    faults = ",".join(str(path) for path in (ROOT / "tests/fuzz/faults").glob(f"{kind}-*"))
    # With so many features, the entropic schedule takes a fifth of the time.
    options = [*CAPS, "-entropic=0", f"-max_total_time={SECONDS}", f"-artifact_prefix={SANITIZED}/{kind}-"]
    options += [f"-seed_inputs={faults}"] if faults else []
    command = [SANITIZED / f"{kind}_fuzzer", *options, corpus, "seeds"]
    # Sums of forged figures may overflow. Whatever then goes wrong with an index, a loop or a division still counts.
    Path("allowed").write_text("signed-integer-overflow:*\n")
    env = environment(
        ASAN_OPTIONS=f"{QUICKER}:exitcode={FAULT_STATUS}",
        UBSAN_OPTIONS=f"{STRICT['UBSAN_OPTIONS']}:suppressions=allowed",
    )
    done = subprocess.run(command, env=env, capture_output=True, errors="replace", check=False)
    assert done.returncode == 0, done.stderr[-8000:]
    # Inputs that never got past the reader would not reach so much of the code.
    assert int(re.search(r"DONE +cov: (\d+)", done.stderr)[1]) > 20_000
