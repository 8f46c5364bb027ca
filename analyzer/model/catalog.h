#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/model/hash_map.h"
#include "analyzer/model/ids.h"

namespace layertrace {

struct Module {
  /// Equal only for the same build. Empty if nothing was recorded to tell builds apart.
  std::string identity() const;
  std::string_view file_name() const;

  std::string path;
  std::string build_id;
  // For a module with no build id; see schema/fingerprint.h.
  std::uint64_t code_hash = 0;
  std::uint64_t file_hash = 0;
  bool stripped = false;
};

struct Location {
  ModuleId module{};
  std::uint64_t offset = 0;
  NameId exported_function{};  // mangled
};

/// A stack is its innermost frame, and the stack of its caller. A frame with no location ends a stack that is cut
/// short.
struct StackFrame {
  StackId caller{};
  LocationId location{};
};

enum class FileType { kNotOpened, kRegular, kDirectory, kPipe, kSocket, kCharacterDevice, kBlockDevice, kOther };

struct File {
  /// Whether it holds data, unlike a pipe, a socket or a terminal.
  bool is_stored() const { return type == FileType::kRegular || type == FileType::kBlockDevice; }

  NameId path{};
  NameId opened_as{};
  FileType type = FileType::kNotOpened;
  std::uint64_t size = 0;
};

/// One copy of each name, module, stack and file in a report's sources. Adding an equal one returns the same id.
class Catalog {
 public:
  NameId add(std::string_view name);
  ModuleId add(const Module& module);
  LocationId add(const Location& location);
  StackId add(StackFrame frame);
  /// Files are equal by path.
  FileId add(const File& file);

  const std::string& operator[](NameId id) const { return names_[index_of(id)]; }
  const Module& operator[](ModuleId id) const { return modules_[index_of(id)]; }
  const Location& operator[](LocationId id) const { return locations_[index_of(id)]; }
  const StackFrame& operator[](StackId id) const { return frames_[index_of(id)]; }
  const File& operator[](FileId id) const { return files_[index_of(id)]; }

  /// Ids run from 1 to one less than these.
  std::size_t module_limit() const { return modules_.size(); }
  std::size_t location_limit() const { return locations_.size(); }

 private:
  std::deque<std::string> names_{1};  // a deque, so that the views in `name_ids_` stay valid
  std::vector<Module> modules_{1};
  std::vector<Location> locations_{1};
  std::vector<StackFrame> frames_{1};
  std::vector<File> files_{1};

  tsl::robin_map<std::string_view, NameId> name_ids_;
  std::map<std::pair<std::string, std::string>, ModuleId> module_ids_;
  HashMap<std::pair<ModuleId, std::uint64_t>, LocationId> location_ids_;
  // Most frames of a start-up have a single callee, and a table of millions misses the cache each time.
  std::vector<StackId> first_callees_{1};
  HashMap<std::pair<StackId, LocationId>, StackId> other_callees_;
  HashMap<NameId, FileId> file_ids_;
};

}  // namespace layertrace
