#pragma once

#include "preload/stack/dynamic_symbols.h"

namespace layertrace::runtime {

/// Changes what the shim exports. The loader skips a symbol whose value is zero, so a program's probe for the name
/// fails as it should, and a C++ extension of a C program binds the operator new that it would have bound without us.
///
/// Nothing changes if the system forbids writing to the table.
class OwnExports {
 public:
  explicit OwnExports(const link_map& self) : symbols_(self) {}
  ~OwnExports();
  OwnExports(const OwnExports&) = delete;
  OwnExports& operator=(const OwnExports&) = delete;

  bool is_offered(std::string_view name) const;
  void swap_value(std::string_view name, Elf64_Addr& value);

  void withdraw(std::string_view name) {
    Elf64_Addr value = 0;
    swap_value(name, value);
  }

 private:
  bool protect(int protection) const;

  stack::DynamicSymbols symbols_;
  bool is_writable_ = false;
};

/// Whether a module, or any that was loaded after it, defines a name.
bool is_defined_from(const link_map* first, std::string_view name);

}  // namespace layertrace::runtime
