#pragma once

#include <libelf.h>

#include <filesystem>
#include <memory>
#include <string>

namespace layertrace::symbols {

/// A 64-bit ELF file. It holds no descriptor, since a capture may name more modules than a process may open.
class ElfFile {
 public:
  /// Null if the path cannot be read or holds something else.
  static std::unique_ptr<ElfFile> open(const std::filesystem::path& path);
  ~ElfFile();
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  Elf* handle() const { return elf_; }
  const std::filesystem::path& path() const { return path_; }

  /// In hexadecimal, or empty.
  std::string build_id() const;
  std::uint64_t code_hash() const;
  std::uint64_t file_hash() const;

  bool has_symbol_table() const { return has_section(".symtab"); }
  bool has_debug_information() const { return has_section(".debug_info") || has_section(".zdebug_info"); }

 private:
  ElfFile(std::filesystem::path path, Elf* elf) : path_(std::move(path)), elf_(elf) {}

  bool has_section(std::string_view name) const;
  const void* bytes_at(std::uint64_t offset, std::uint64_t length) const;

  std::filesystem::path path_;
  Elf* elf_;
};

}  // namespace layertrace::symbols
