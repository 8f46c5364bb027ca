// A plugin with an operator new of its own, which it keeps as long as its host has none.
#include <array>

#include "check.h"

namespace {
alignas(16) std::array<char, 64> pool;
}

OWN_FRAME void* operator new(std::size_t /*size*/) { return pool.data(); }
void operator delete(void* /*block*/) noexcept {}
void operator delete(void* /*block*/, std::size_t /*size*/) noexcept {}

extern "C" int run_plugin() { return use(new int) == pool.data() ? 1 : 0; }
