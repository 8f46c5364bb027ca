#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <vector>

#include "analyzer/model/source.h"
#include "analyzer/symbols/elf_file.h"

namespace layertrace::symbols {

/// Lines and inlined calls from a file's DWARF. The file must outlive it.
class DebugInformation {
 public:
  explicit DebugInformation(const ElfFile& file);

  /// Innermost first, and empty where nothing covers the offset. A function's name may be empty.
  std::vector<SourceLine> lines_at(std::uint64_t offset);

 private:
  struct Extent {
    Dwarf_Addr low;
    Dwarf_Addr high;
    Dwarf_Die entry;
  };
  using Extents = std::vector<Extent>;  // by low

  static void add_extents(Dwarf_Die entry, Extents& out);
  void add_functions(Dwarf_Die parent, const std::string& scope, unsigned depth, Extents& out);
  static Dwarf_Die* find(Extents& extents, Dwarf_Addr address);
  Extents& functions_of(Dwarf_Die& unit);
  std::string function_name(Dwarf_Die& entry);

  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_;
  Extents units_;
  std::map<const void*, Extents> functions_;   // by unit, made when first needed
  std::map<const void*, std::string> scopes_;  // "ns::Class::", for the functions that have no mangled name to say it
};

}  // namespace layertrace::symbols
