#include "preload/runtime/hook.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <span>

#include "preload/runtime/thread_flags.h"
#include "preload/stack/dynamic_symbols.h"
#include "preload/stack/loaded_elf.h"
#include "preload/sys/memory.h"
#include "preload/sys/syscall.h"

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

/// Hides our exports of names. The loader skips a symbol whose value is zero, so a program's probe for the name fails
/// as it should, and a C++ extension of a C program binds the operator new that it would have bound without us.
class Withdrawal {
 public:
  explicit Withdrawal(const link_map& self) : own_(self) {}
  ~Withdrawal() {
    if (is_writable_) protect(PROT_READ);
  }
  Withdrawal(const Withdrawal&) = delete;
  Withdrawal& operator=(const Withdrawal&) = delete;

  void add(std::string_view name) {
    const Elf64_Sym* symbol = own_.find(name);
    if (symbol == nullptr) return;
    is_writable_ = is_writable_ || protect(PROT_READ | PROT_WRITE);
    if (is_writable_) const_cast<Elf64_Sym*>(symbol)->st_value = 0;
  }

 private:
  // The table lies in a segment of its own, which is neither writable nor executable.
  bool protect(int protection) const {
    const std::span<const Elf64_Sym> table = own_.all();
    const auto address = reinterpret_cast<std::uintptr_t>(table.data());
    const std::uintptr_t page = address / sys::kPageBytes * sys::kPageBytes;
    return sys::call(SYS_mprotect, page, address + table.size_bytes() - page, protection) == 0;
  }

  stack::DynamicSymbols own_;
  bool is_writable_ = false;
};

bool is_defined_after(const link_map& self, std::string_view name) {
  for (const link_map* module = self.l_next; module != nullptr; module = module->l_next) {
    if (stack::DynamicSymbols(*module).find(name) != nullptr) return true;
  }
  return false;
}

}  // namespace

void NextSymbol::resolve_all() {
  static constinit std::atomic<bool> started = false;
  if (started.load() || started.exchange(true)) return;
  const Resolving resolving;
  const link_map* self = stack::module_at(first_symbol);
  const stack::DynamicSymbols libc(*c_library());
  Withdrawal withdrawal(*self);
  for (NextSymbol& symbol : std::span(first_symbol, end_of_symbols)) {
    // A dlsym that fails allocates its message, perhaps from an allocator that is ahead of us and has called us
    // under its lock. So it is asked only for what is there.
    if (libc.find(symbol.name_) != nullptr || is_defined_after(*self, symbol.name_)) {
      symbol.address_ = symbol.look_up();
    } else {
      withdrawal.add(symbol.name_);
    }
  }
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
