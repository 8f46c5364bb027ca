#include "preload/runtime/local_symbol.h"

#include <dlfcn.h>

#include <cerrno>

#include "preload/runtime/hook.h"
#include "preload/runtime/tool_work.h"
#include "preload/runtime/unloading.h"
#include "preload/stack/dynamic_symbols.h"

namespace layertrace::runtime {
namespace {

NEXT_SYMBOL(dlclose, "dlclose");
constinit sys::WordMap cache{14};

/// What a page of code was last given. It needs no lock: halves that two threads wrote match no key.
struct Recent {
  std::atomic<std::uint64_t> key_xor_address;
  std::atomic<std::uint64_t> address;
};
constinit std::array<Recent, 128> recents{};

/// Keeps a search from showing in errno, dlerror or the program's heap.
template <class Search>
void* ask_loader(Search search) {
  const int saved_errno = errno;
  const ToolWork work;
  void* address = search();
  clear_loader_error();
  errno = saved_errno;
  return address;
}

/// Looks in a module and its dependencies.
void* find_from(const char* module_path, const char* name) {
  if (module_path[0] == '\0') return nullptr;  // the program's scope is the global one, which begins with us
  void* handle = dlopen(module_path, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* address = dlsym(handle, name);
  reinterpret_cast<int (*)(void*)>(next_dlclose.address())(handle);
  return stack::module_at(address) == stack::module_at(&cache) ? nullptr : address;
}

/// For a library that leaves its dependency to the one that loads it.
void* find_anywhere(const char* name) {
  struct Search {
    std::size_t index;
    std::size_t skipped;
    sys::Text path;
  };
  auto* search = sys::create<Search>();
  if (search == nullptr) return nullptr;
  // One module at a time: dlopen may not be called under the lock that dl_iterate_phdr holds.
  const auto copy_path = [](dl_phdr_info* module, std::size_t /*size*/, void* data) {
    auto& wanted = *static_cast<Search*>(data);
    if (wanted.skipped++ < wanted.index) return 0;
    wanted.path.clear() << module->dlpi_name;
    return 1;
  };
  void* address = nullptr;
  for (; address == nullptr; ++search->index) {
    search->skipped = 0;
    if (dl_iterate_phdr(copy_path, search) == 0) break;
    address = find_from(search->path.c_str(), name);
  }
  sys::unmap_memory(search, sizeof *search);
  return address;
}

/// libcudart.so.12 and libcudart-1a2b.so.13 are versions of one library.
bool are_versions_of_one_library(const void* first, const void* second) {
  const auto family = [](const void* address) {
    const link_map* module = stack::module_at(address);
    const std::string_view file = sys::base_name(module == nullptr ? "" : module->l_name);
    return sys::before(file, file.find_first_of(".-"));
  };
  return family(first) == family(second);
}

bool needs(const link_map& module, const link_map& other) {
  const stack::DynamicSymbols symbols(module);
  for (const Elf64_Dyn* entry = module.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED && sys::base_name(symbols.text_at(entry->d_un.d_val)) == sys::base_name(other.l_name))
      return true;
  }
  return false;
}

/// The module whose dlopen brought this one in. Its dependencies, in their order, are the scope of both.
const link_map* opened_with(const link_map* module) {
  const auto climb = [](dl_phdr_info* /*first*/, std::size_t /*size*/, void* data) {
    auto& root = *static_cast<const link_map**>(data);
    for (const link_map* earlier = root->l_prev; earlier != nullptr; earlier = earlier->l_prev) {
      if (needs(*earlier, *root)) root = earlier;
    }
    return 1;
  };
  dl_iterate_phdr(climb, &module);  // for its lock on the list
  return module;
}

/// What a module's import of `name` would have been bound to.
void* find_in_scope(const char* name, const link_map* caller, Imports imports) {
  void* global = dlsym(RTLD_NEXT, name);
  if (imports == Imports::kUnversioned) {
    if (global == nullptr) return caller == nullptr ? nullptr : find_from(opened_with(caller)->l_name, name);
    // Binding to it would have kept it loaded for as long as the caller, whoever closes it.
    if (const link_map* owner = stack::module_at(global)) dlopen(owner->l_name, RTLD_LAZY | RTLD_NOLOAD);
    return global;
  }
  void* local = caller == nullptr ? nullptr : find_from(caller->l_name, name);
  // The global scope comes first, unless it holds a version that the caller's imports would not have matched.
  return local != nullptr && (global == nullptr || are_versions_of_one_library(global, local)) ? local : global;
}

void* find_cached(const char* name, const link_map* caller, Imports imports) {
  constexpr std::uint64_t kAbsent = 1;
  const std::uint64_t key = sys::mix(sys::mix(sys::mix(0, unload_epoch), reinterpret_cast<std::uintptr_t>(caller)),
                                     reinterpret_cast<std::uintptr_t>(name));
  std::uint64_t known = cache.find(key);
  if (known == 0) {
    known = std::max<std::uint64_t>(
        reinterpret_cast<std::uintptr_t>(ask_loader([&] { return find_in_scope(name, caller, imports); })), kAbsent);
    const sys::SignalsBlocked blocked;
    const sys::Lock lock(fork_page.tables_mutex, blocked);
    cache.store(key, known);
  }
  return known == kAbsent ? nullptr : reinterpret_cast<void*>(known);
}

[[gnu::noinline]] void* find_by_module(const char* name, const void* return_address, Imports imports,
                                       std::uint64_t key) {
  const link_map* caller = stack::module_at(return_address);
  void* address = find_cached(name, caller, imports);
  // Generated code is in no module, but one may be loaded there later.
  if (address != nullptr && caller != nullptr) {
    Recent& recent = recents[key % recents.size()];
    recent.address.store(reinterpret_cast<std::uintptr_t>(address), std::memory_order_relaxed);
    recent.key_xor_address.store(key ^ reinterpret_cast<std::uintptr_t>(address), std::memory_order_relaxed);
  }
  // A tail call hides the caller. It most likely uses the library that this thread used last.
  if (address == nullptr) address = find_cached(name, stack::module_at(thread_flags.last_local_symbol), imports);
  if (address == nullptr) address = ask_loader([&] { return find_anywhere(name); });
  return address;
}

}  // namespace

// Asking which module holds an address is a search, and PyTorch comes here for every tensor.
[[gnu::hot]] void* find_for_caller(const char* name, const void* return_address, Imports imports) {
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(return_address) / sys::kSmallestPage;
  const std::uint64_t key = sys::mix(sys::mix(sys::mix(0, unload_epoch), page), reinterpret_cast<std::uintptr_t>(name));
  const Recent& recent = recents[key % recents.size()];
  const std::uint64_t address = recent.address.load(std::memory_order_relaxed);
  const bool is_known = (recent.key_xor_address.load(std::memory_order_relaxed) ^ address) == key;
  return thread_flags.last_local_symbol =
             is_known ? reinterpret_cast<void*>(address) : find_by_module(name, return_address, imports, key);
}

}  // namespace layertrace::runtime
