#pragma once

// What can be told of a program from its file, and of its libraries from the system's loader.

#include <gelf.h>

#include <vector>

#include "analyzer/symbols/elf_file.h"

namespace layertrace::doctor {

class Binary {
 public:
  explicit Binary(std::unique_ptr<symbols::ElfFile> file) : file_(std::move(file)) {}

  const symbols::ElfFile& file() const { return *file_; }

  /// Empty if it names none.
  std::string loader() const;

  bool has_section(std::string_view name) const { return section(name) != nullptr; }
  bool has_constant(std::string_view text) const;
  bool exports(std::string_view symbol) const { return defines_in(".dynsym", symbol); }
  bool defines(std::string_view symbol) const { return exports(symbol) || defines_in(".symtab", symbol); }

  /// Whether it names libraries that the loader would run even to make a list.
  bool has_auditors() const;

 private:
  Elf_Scn* section(std::string_view name) const;
  bool defines_in(std::string_view table, std::string_view symbol) const;

  std::unique_ptr<symbols::ElfFile> file_;
};

struct Libraries {
  /// The first whose name begins so, or empty.
  std::string find(std::string_view prefix) const;

  std::vector<std::string> names;  // of all that it needs, directly or not
  std::vector<std::string> missing;
  std::vector<std::string> too_old;  // the loader's complaints
  std::string unknown_because;       // empty if they were listed
};

/// As ldd does it, but only with the system's loader, and only where that runs no code of the program's.
Libraries libraries_of(const Binary& binary);

}  // namespace layertrace::doctor
