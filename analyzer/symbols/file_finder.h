#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "analyzer/model/catalog.h"
#include "analyzer/symbols/elf_file.h"

namespace layertrace::symbols {

/// Where distributions keep the debug file of a build. Empty if the id is malformed.
std::filesystem::path installed_debug_path(const std::string& build_id);

struct FoundFile {
  std::unique_ptr<ElfFile> file;  // the richest one that is provably the recorded build, or null
  bool other_build_at_path = false;
};

/// Finds a module's file by its identity, never by its name alone. It uses no network.
class FileFinder {
 public:
  /// Each place is a file, or a directory to search through. Throws Error if one does not exist.
  explicit FileFinder(std::vector<std::filesystem::path> places);

  /// Looks in the places, then at the recorded path and where debug files for it are kept.
  FoundFile find(const Module& module);

 private:
  void index_places();
  void index_file(const std::filesystem::path& path);

  std::vector<std::filesystem::path> places_;
  bool indexed_ = false;
  std::multimap<std::string, std::filesystem::path> by_build_id_;
  std::multimap<std::uint64_t, std::filesystem::path> by_code_hash_;
};

}  // namespace layertrace::symbols
