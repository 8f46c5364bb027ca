#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/symbols/elf_file.h"

namespace layertrace::symbols {

/// The functions in a file's symbol tables. The file must outlive it.
class FunctionTable {
 public:
  explicit FunctionTable(const ElfFile& file);

  /// The mangled name of the function that covers an offset, or empty.
  std::string_view name_at(std::uint64_t offset) const;

 private:
  struct Function {
    std::uint64_t start;
    std::uint64_t size;
    std::string_view name;
    bool is_local;
  };

  std::vector<Function> functions_;  // by start, one for each
};

}  // namespace layertrace::symbols
