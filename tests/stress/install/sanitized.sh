# shellcheck shell=bash
# The analyzer under sanitizers, and the fuzzers. Clang 14 cannot compile the ranges of GCC 12's library.
need_packages clang-19 libclang-rt-19-dev llvm-19 lld
cmake -S "${root:?}/tests/fuzz" -B "${build:?}/sanitized" -G Ninja --log-level=WARNING \
  -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS=-w >/dev/null
cmake --build "$build/sanitized" --parallel "$(nproc)" \
  --target layertrace unit_tests thin_capture {capture,kineto,nsight}_fuzzer >&2
