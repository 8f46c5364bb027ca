#include "analyzer/symbols/function_table.h"

#include <gelf.h>

#include <algorithm>

namespace layertrace::symbols {

FunctionTable::FunctionTable(const ElfFile& file) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(file.handle(), section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (header == nullptr || (header->sh_type != SHT_SYMTAB && header->sh_type != SHT_DYNSYM)) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0) continue;
      const char* text = elf_strptr(file.handle(), header->sh_link, symbol.st_name);
      const std::string_view name = text == nullptr ? "" : text;
      functions_.push_back(
          {symbol.st_value, symbol.st_size, name.substr(0, name.find('@')), GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
    }
  }
  // Of several names for one function, the shortest exported one is the public one: fopen, not _IO_new_fopen.
  std::ranges::sort(functions_, {}, [](const Function& function) {
    return std::tuple(function.start, function.is_local, function.name.size(), function.name);
  });
  const auto same_start = [](const Function& left, const Function& right) { return left.start == right.start; };
  functions_.erase(std::unique(functions_.begin(), functions_.end(), same_start), functions_.end());
}

std::string_view FunctionTable::name_at(std::uint64_t offset) const {
  const auto after = std::ranges::upper_bound(functions_, offset, {}, &Function::start);
  if (after == functions_.begin()) return {};
  const Function& function = *(after - 1);
  return offset - function.start < function.size ? function.name : std::string_view();
}

}  // namespace layertrace::symbols
