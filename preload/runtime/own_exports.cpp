#include "preload/runtime/own_exports.h"

#include <sys/mman.h>

#include <utility>

#include "preload/sys/memory.h"

namespace layertrace::runtime {

OwnExports::~OwnExports() {
  if (is_writable_) protect(PROT_READ);
}

bool OwnExports::is_offered(std::string_view name) const {
  const Elf64_Sym* symbol = symbols_.find(name);
  return symbol != nullptr && symbol->st_value != 0;
}

void OwnExports::swap_value(std::string_view name, Elf64_Addr& value) {
  const Elf64_Sym* symbol = symbols_.find(name);
  if (symbol == nullptr) return;
  is_writable_ = is_writable_ || protect(PROT_READ | PROT_WRITE);
  if (is_writable_) std::swap(const_cast<Elf64_Sym*>(symbol)->st_value, value);
}

// The table lies in a segment of its own, which is neither writable nor executable.
bool OwnExports::protect(int protection) const {
  const std::span<const Elf64_Sym> table = symbols_.all();
  return sys::protect_memory(table.data(), table.size_bytes(), protection);
}

bool is_defined_from(const link_map* first, std::string_view name) {
  for (const link_map* module = first; module != nullptr; module = module->l_next) {
    if (stack::DynamicSymbols(*module).find(name) != nullptr) return true;
  }
  return false;
}

}  // namespace layertrace::runtime
