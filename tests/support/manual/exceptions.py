"""Where the manual's commands are not simply run. A new page or block needs no entry, and a stale entry fails."""

from typing import NamedTuple


class NotRun(NamedTuple):
    """Leaves out each command of a page that has these words, or with `whole_block` each block that has them."""

    page: str
    words: str
    reason: str
    whole_block: bool = False


NOT_RUN = [
    NotRun("README.md", "tools/demo", "It builds. test_demo.py traces its program."),
    NotRun("README.md", "tools/test", "It runs this test."),
    NotRun("docs/aarch64.md", "tools/cross", "It builds for another processor, for longer than CI may take."),
    NotRun("docs/gpu-check.md", "tools/gpu-check", "It needs a GPU. See test_gpu_check.py.", whole_block=True),
    NotRun("docs/importing.md", "nsys export", "It needs Nsight Systems, and a report from a GPU."),
    NotRun("docs/install.md", "tools/package", "It builds. test_install.py makes the packages."),
    NotRun("docs/install.md", "dpkg --install", "It changes the system. See test_clean_machines.py.", whole_block=True),
    NotRun("docs/install.md", "cmake --install", "It changes the home directory. See test_install.py."),
    NotRun("docs/recipes/container.md", "docker ", "It needs a container engine."),
    NotRun("docs/recipes/container.md", "kubectl ", "It needs a cluster."),
    NotRun("docs/untrusted-input.md", "tools/test --stress", "It fuzzes for an hour.", whole_block=True),
]

# These need what `tools/test --engines` installs, so tests/engines/test_docs_on_engines.py runs them.
ON_ENGINES = [
    "docs/blas.md",
    "docs/engines.md",
    "docs/export.md",
    "docs/ggml.md",
    "docs/onnx-runtime.md",
    "docs/pytorch.md",
    "docs/recipes/closed-source.md",
    "docs/recipes/server-leak.md",
    "docs/recipes/slow-startup.md",
]

# A command may not name any other absolute path, since it would reach out of its scratch directory.
MOVED_PATHS = {"/path/to/libtrace.so": "build/lib/libtrace.so", "/scratch/": "scratch-", "/shared/": "shared-"}

# Words of the output that a page shows, which its commands must still print.
SHOWN = {
    "docs/recipes/ci-gate.md": ["--fail-on any holds"],
    "docs/recipes/closed-source.md": ["model/stack.0 is 6 blocks", "gemm.13", "cblas_sgemm m=1 n=12288 k=384 f32"],
    "docs/recipes/container.md": ["is not on this machine", "inference::Server::remember_logits"],
    "docs/recipes/server-leak.md": ["server_prompt_cache::alloc", "No stack's memory was seen to keep growing"],
    "docs/recipes/several-ranks.md": ["How do the ranks compare?", "Layers that differ most", "came last"],
    "docs/recipes/slow-startup.md": ["reading and mapping large files", "model.gguf was mapped"],
}

# Other programs' options, which the prose names by themselves.
FOREIGN_OPTIONS = {"--api-key", "--cap-add", "--cuda-graph-trace", "--native", "--note"}
FOREIGN_OPTIONS |= {"--run-libc-freeres", "--user"}
