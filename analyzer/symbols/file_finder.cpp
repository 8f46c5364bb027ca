#include "analyzer/symbols/file_finder.h"

#include <elfutils/libdwelf.h>

#include <utility>

#include "analyzer/model/error.h"

namespace layertrace::symbols {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDebugRoot = "/usr/lib/debug";

enum class Origin { kFoundByPath, kOfferedByUser };

bool is_recorded_build(const ElfFile& file, const Module& module, Origin origin) {
  if (!module.build_id.empty()) return file.build_id() == module.build_id;
  if (module.code_hash == 0 || file.code_hash() != module.code_hash) return false;
  // The same code may come from other source with other names. Only the user can vouch for a file that is not the
  // one that ran, and need do so only if that one had no names or could not be read.
  return file.file_hash() == module.file_hash ||
         (origin == Origin::kOfferedByUser && (module.stripped || module.file_hash == 0));
}

int richness(const ElfFile& file) { return (file.has_debug_information() ? 2 : 0) + (file.has_symbol_table() ? 1 : 0); }

/// Where distributions and `objcopy --add-gnu-debuglink` keep a module's debug file.
std::vector<fs::path> debug_paths(const Module& module, const ElfFile* file) {
  std::vector<fs::path> paths{installed_debug_path(module.build_id)};
  if (paths[0].empty()) return {};
  GElf_Word checksum = 0;
  if (const char* name = file == nullptr ? nullptr : dwelf_elf_gnu_debuglink(file->handle(), &checksum)) {
    const fs::path directory = file->path().parent_path();
    paths.insert(paths.end(),
                 {directory / name, directory / ".debug" / name, kDebugRoot / directory.relative_path() / name});
  }
  return paths;
}

}  // namespace

fs::path installed_debug_path(const std::string& build_id) {
  if (build_id.size() <= 2 || build_id.find_first_not_of("0123456789abcdef") != std::string::npos) return {};
  return fmt::format("{}/.build-id/{}/{}.debug", kDebugRoot, build_id.substr(0, 2), build_id.substr(2));
}

FileFinder::FileFinder(std::vector<fs::path> places) : places_(std::move(places)) {
  for (const fs::path& place : places_) {
    std::error_code error;
    if (!fs::exists(fs::status(place, error)))
      throw Error("cannot look for symbols in {}: {}", place.string(), error.message());
  }
}

FoundFile FileFinder::find(const Module& module) {
  index_places();
  FoundFile found;
  const auto consider = [&](std::unique_ptr<ElfFile> file, Origin origin) {
    if (!file || !is_recorded_build(*file, module, origin)) return false;
    if (!found.file || richness(*file) > richness(*found.file)) found.file = std::move(file);
    return true;
  };
  const auto consider_offered = [&](const auto& index, const auto& key) {
    for (auto [entry, end] = index.equal_range(key); entry != end; ++entry)
      consider(ElfFile::open(entry->second), Origin::kOfferedByUser);
  };
  consider_offered(by_build_id_, module.build_id);
  consider_offered(by_code_hash_, module.code_hash);

  std::unique_ptr<ElfFile> at_path = module.path.starts_with('/') ? ElfFile::open(module.path) : nullptr;
  const std::vector<fs::path> debug_files = debug_paths(module, at_path.get());
  if (at_path) found.other_build_at_path = !consider(std::move(at_path), Origin::kFoundByPath);
  for (const fs::path& path : debug_files) consider(ElfFile::open(path), Origin::kFoundByPath);
  return found;
}

void FileFinder::index_places() {
  if (std::exchange(indexed_, true)) return;
  for (const fs::path& place : places_) {
    index_file(place);
    std::error_code error;
    for (fs::recursive_directory_iterator entry(place, fs::directory_options::skip_permission_denied, error);
         !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
      index_file(entry->path());
    }
  }
}

void FileFinder::index_file(const fs::path& path) {
  std::error_code error;
  const std::unique_ptr<ElfFile> file = fs::is_regular_file(path, error) ? ElfFile::open(path) : nullptr;
  if (!file) return;
  if (std::string build_id = file->build_id(); !build_id.empty()) {
    by_build_id_.emplace(std::move(build_id), path);
  } else if (const std::uint64_t hash = file->code_hash(); hash != 0) {
    by_code_hash_.emplace(hash, path);
  }
}

}  // namespace layertrace::symbols
