#include "analyzer/symbols/debug_information.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include <algorithm>
#include <filesystem>

#include "analyzer/model/demangle.h"

namespace layertrace::symbols {
namespace {

constexpr unsigned kMaxNesting = 256;

/// The entry that a definition or an inlined call takes its name from.
Dwarf_Die declaration_of(Dwarf_Die entry) {
  Dwarf_Attribute attribute;
  for (unsigned hops = 0; hops < kMaxNesting; ++hops) {
    Dwarf_Attribute* link = dwarf_attr(&entry, DW_AT_abstract_origin, &attribute);
    if (link == nullptr) link = dwarf_attr(&entry, DW_AT_specification, &attribute);
    if (dwarf_formref_die(link, &entry) == nullptr) break;
  }
  return entry;
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value) == 0 ? value : 0;
}

std::string source_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return "";
  Dwarf_Attribute attribute;
  const char* directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  // A relative directory, as reproducible builds have, is already part of the file's name.
  const bool anchors = directory != nullptr && directory[0] == '/';
  return (std::filesystem::path(anchors ? directory : "") / file).lexically_normal();
}

/// The function, and then each call inlined into it that covers the address.
std::vector<Dwarf_Die> inlining_at(Dwarf_Die function, Dwarf_Addr address) {
  std::vector<Dwarf_Die> chain{function};
  Dwarf_Die scope = function;
  for (unsigned depth = 0; depth < kMaxNesting; ++depth) {
    Dwarf_Die child;
    int status = dwarf_child(&scope, &child);
    while (status == 0 && (dwarf_tag(&child) == DW_TAG_subprogram || dwarf_haspc(&child, address) != 1)) {
      status = dwarf_siblingof(&child, &child);
    }
    if (status != 0) break;
    if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) chain.push_back(child);
    scope = child;
  }
  return chain;
}

/// libdw opens the file of shared entries by itself, and would wait for ever at a named pipe.
bool links_to_special_file(Dwarf* dwarf) {
  const char* name = nullptr;
  const void* build_id = nullptr;
  if (dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id) <= 0) return false;
  std::error_code error;
  return std::filesystem::is_other(name, error);
}

}  // namespace

// Units are found by their own ranges, since Clang writes no .debug_aranges.
DebugInformation::DebugInformation(const ElfFile& file)
    : dwarf_(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), dwarf_end) {
  if (dwarf_ && links_to_special_file(dwarf_.get())) dwarf_.reset();
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       dwarf_ && dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;) {
    add_extents(entry, units_);
  }
  std::ranges::stable_sort(units_, {}, &Extent::low);
}

void DebugInformation::add_extents(Dwarf_Die entry, Extents& out) {
  Dwarf_Addr base = 0;
  Dwarf_Addr low = 0;
  Dwarf_Addr high = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &low, &high)) > 0;) {
    if (low > 1 && low < high) out.push_back({low, high, entry});  // linkers mark discarded code with 0 or 1
  }
}

void DebugInformation::add_functions(Dwarf_Die parent, const std::string& scope, unsigned depth, Extents& out) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0 && depth < kMaxNesting;
       status = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) {
      add_extents(child, out);
      if (!scope.empty() && dwarf_hasattr(&child, DW_AT_linkage_name) == 0) scopes_[child.addr] = scope;
    }
    if (tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
        tag == DW_TAG_union_type) {
      const char* name = dwarf_diename(&child);  // an unnamed type with functions is a lambda's
      const char* unnamed = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
      add_functions(child, scope + (name != nullptr ? name : unnamed) + "::", depth + 1, out);
    } else if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_module) {
      add_functions(child, scope, depth + 1, out);  // lambdas and local classes lie inside functions
    }
  }
}

std::string DebugInformation::function_name(Dwarf_Die& entry) {
  Dwarf_Attribute attribute;
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    if (const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute))) return demangle(text);
  }
  const char* name = dwarf_diename(&entry);
  if (name == nullptr) return "";
  Dwarf_Die declaration = declaration_of(entry);
  // After link-time optimisation it lies in another unit.
  if (Dwarf_Die unit; dwarf_diecu(&declaration, &unit, nullptr, nullptr) != nullptr) functions_of(unit);
  const auto scope = scopes_.find(declaration.addr);
  return scope == scopes_.end() ? name : scope->second + name;
}

Dwarf_Die* DebugInformation::find(Extents& extents, Dwarf_Addr address) {
  const auto after = std::ranges::upper_bound(extents, address, {}, &Extent::low);
  return after != extents.begin() && address < (after - 1)->high ? &(after - 1)->entry : nullptr;
}

DebugInformation::Extents& DebugInformation::functions_of(Dwarf_Die& unit) {
  const auto [entry, is_new] = functions_.try_emplace(unit.addr);
  if (is_new) {
    add_functions(unit, "", 0, entry->second);
    std::ranges::stable_sort(entry->second, {}, &Extent::low);
  }
  return entry->second;
}

std::vector<SourceLine> DebugInformation::lines_at(std::uint64_t offset) {
  Dwarf_Die* unit = find(units_, offset);
  if (unit == nullptr) return {};
  SourceLine place;
  if (Dwarf_Line* line = dwarf_getsrc_die(unit, offset)) {
    int number = 0;
    dwarf_lineno(line, &number);
    place = {"", source_path(*unit, dwarf_linesrc(line, nullptr, nullptr)), static_cast<std::uint32_t>(number)};
  }
  const Dwarf_Die* function = find(functions_of(*unit), offset);
  if (function == nullptr) return {place};

  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(unit, &files, nullptr);
  std::vector<Dwarf_Die> chain = inlining_at(*function, offset);
  std::vector<SourceLine> lines;
  std::reverse(chain.begin(), chain.end());
  for (Dwarf_Die& entry : chain) {
    lines.push_back({function_name(entry), place.file, place.line});
    // An inlined call says where in its caller it stands.
    place.file = source_path(*unit, dwarf_filesrc(files, number_of(entry, DW_AT_call_file), nullptr, nullptr));
    place.line = number_of(entry, DW_AT_call_line);
  }
  return lines;
}

}  // namespace layertrace::symbols
