// The library's constructor, and what runs at exit. Hooks work before the first and after the second.

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "preload/cuda/nvtx.h"
#include "preload/hooks/stream_account.h"
#include "preload/runtime/ending.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/recording.h"
#include "preload/runtime/unloading.h"

namespace layertrace {
namespace {

constinit int first_pid = 0;

/// An executable's own malloc comes before any preloaded one, so no hook would see its calls.
void check_for_built_in_allocator() {
  const void* first_malloc = dlsym(RTLD_DEFAULT, "malloc");
  const link_map* module = stack::module_at(first_malloc);
  if (module == nullptr || module == stack::module_at(&first_pid)) return;
  // A fixed-address executable that only takes malloc's address has a stub for it.
  const stack::LoadedElf elf(*module);
  const bool defines_it = std::ranges::any_of(elf.dynamic_symbols(), [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx != SHN_UNDEF &&
           elf.bias() + symbol.st_value == reinterpret_cast<std::uintptr_t>(first_malloc);
  });
  if (defines_it) runtime::add_notice(schema::NoticeCode::kBuiltInAllocator, module->l_name);
}

/// Registered before the program's start-up code registers the loader's own handler, so it runs after every
/// destructor, as a destructor of ours would not.
void at_exit(int status, void* /*argument*/) {
  const int saved_errno = errno;
  runtime::Session* session = runtime::current_session();
  if (session == nullptr) return runtime::end_at_exit(status & 0xFF);
  hooks::settle_all_stream_accounts();
  // In a forked child the loader's lock may belong to a thread that no longer exists.
  if (session->pid == first_pid) session->stacks.define_loaded_modules();
  runtime::end_at_exit(status & 0xFF);
  errno = saved_errno;
}

void start(runtime::Session& session) {
  first_pid = session.pid;
  runtime::set_variable(runtime::kOutputVariable, runtime::capture_directory());
  runtime::anchor_preload_variable();
  cuda::offer_nvtx_injection();
  check_for_built_in_allocator();
  session.stacks.define_loaded_modules();
  runtime::LoaderWatch::start();
  pthread_atfork(nullptr, nullptr, runtime::wipe_after_fork);
  on_exit(at_exit, nullptr);
  at_quick_exit([] { runtime::end_at_exit(schema::kUnknown); });
}

[[gnu::constructor]] void initialize() {
  const int saved_errno = errno;
  runtime::NextSymbol::resolve_all();
  const runtime::InsideAllocator inside;
  if (runtime::Session* session = runtime::current_session()) {
    start(*session);
  } else {
    runtime::set_variable(runtime::kDisableVariable, "1");  // so that children do not repeat the warning
  }
  errno = saved_errno;
}

}  // namespace
}  // namespace layertrace
