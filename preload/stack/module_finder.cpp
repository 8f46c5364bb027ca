#include "preload/stack/module_finder.h"

#include <dlfcn.h>

#include "preload/stack/loader_list.h"

#pragma weak _dl_find_object  // glibc 2.35

namespace layertrace::stack {

FoundModule find_module(std::uintptr_t address) {
  if (&_dl_find_object == nullptr) [[unlikely]]
    return find_in_loader_list(address);
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return {};
  return {found.dlfo_link_map, reinterpret_cast<std::uintptr_t>(found.dlfo_map_start), found.dlfo_eh_frame};
}

}  // namespace layertrace::stack
