#include "preload/runtime/hook.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <algorithm>
#include <cerrno>
#include <span>

#include "preload/runtime/own_exports.h"
#include "preload/runtime/thread_flags.h"
#include "preload/runtime/thread_keys.h"
#include "preload/stack/loaded_elf.h"

namespace layertrace::runtime {

// The linker's bounds for the section that NEXT_SYMBOL fills.
extern NextSymbol first_symbol[] asm("__start_layertrace_next");   // NOLINT(modernize-avoid-c-arrays)
extern NextSymbol end_of_symbols[] asm("__stop_layertrace_next");  // NOLINT(modernize-avoid-c-arrays)

namespace {

/// While it lives, what dlsym allocates comes from the arena: the real allocator may be unknown, or half started.
class Resolving {
 public:
  Resolving() { thread_flags.resolving = true; }
  ~Resolving() {
    thread_flags.resolving = was_resolving_;
    errno = errno_;
  }
  Resolving(const Resolving&) = delete;
  Resolving& operator=(const Resolving&) = delete;

 private:
  bool was_resolving_ = thread_flags.resolving;
  int errno_ = errno;
};

}  // namespace

void NextSymbol::resolve_all() {
  static constinit std::atomic<bool> started = false;
  if (started.load() || started.exchange(true)) return;
  const Resolving resolving;
  const link_map* self = stack::module_at(first_symbol);
  const stack::DynamicSymbols libc(*c_library());
  if (libc.find("dlsym") == nullptr) {
    // Before glibc 2.34, the first call of dlsym makes a key for its errors.
    const LowKeysHeld held(kKeysInDescriptor - 2);
    clear_loader_error();
  }
  OwnExports exports(*self);
  for (NextSymbol& symbol : std::span(first_symbol, end_of_symbols)) {
    // A dlsym that fails allocates its message, perhaps from an allocator that is ahead of us and has called us
    // under its lock. So it is asked only for what is there.
    if (libc.find(symbol.name_) != nullptr || is_defined_from(self->l_next, symbol.name_)) {
      symbol.address_ = symbol.look_up();
    } else {
      exports.withdraw(symbol.name_);
    }
  }
}

bool NextSymbol::is_listed(std::string_view name) {
  return std::any_of(first_symbol, end_of_symbols, [&](const NextSymbol& symbol) { return symbol.name_ == name; });
}

void* NextSymbol::divert(std::string_view name, void* target) {
  for (NextSymbol& symbol : std::span(first_symbol, end_of_symbols)) {
    if (symbol.name_ == name && symbol.exists()) return symbol.address_.exchange(target);
  }
  return nullptr;
}

const link_map* c_library() { return stack::module_at(gnu_get_libc_version()); }

// A lookup that succeeds does this, and unlike dlerror it allocates nothing.
void clear_loader_error() { [[maybe_unused]] const void* found = dlsym(RTLD_NEXT, "malloc"); }

void* NextSymbol::resolve() {
  resolve_all();
  if (address_ == nullptr) {
    // Another thread is still resolving, or the definition was loaded after start-up.
    const Resolving resolving;
    address_ = look_up();
  }
  return address_;
}

void* NextSymbol::look_up() const {
  void* address = version_ == nullptr ? nullptr : dlvsym(RTLD_NEXT, name_, version_);
  return address != nullptr ? address : dlsym(RTLD_NEXT, name_);
}

}  // namespace layertrace::runtime
