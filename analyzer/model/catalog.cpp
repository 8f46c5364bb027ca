#include "analyzer/model/catalog.h"

#include <fmt/format.h>

namespace layertrace {
namespace {

template <class Ids, class Items>
auto intern(Ids& ids, const typename Ids::key_type& key, Items& items, const typename Items::value_type& item) {
  const auto [entry, is_new] = ids.try_emplace(key, static_cast<typename Ids::mapped_type>(items.size()));
  if (is_new) items.push_back(item);
  return entry->second;
}

}  // namespace

std::string Module::identity() const {
  if (!build_id.empty()) return "build-id:" + build_id;
  return code_hash == 0 ? "" : fmt::format("content:{:016x}:{:016x}", code_hash, file_hash);
}

std::string_view Module::file_name() const { return std::string_view(path).substr(path.rfind('/') + 1); }

NameId Catalog::add(std::string_view name) {
  if (name.empty()) return {};
  if (const auto known = name_ids_.find(name); known != name_ids_.end()) return known->second;
  const auto id = static_cast<NameId>(names_.size());
  name_ids_.emplace(names_.emplace_back(name), id);
  return id;
}

ModuleId Catalog::add(const Module& module) {
  return intern(module_ids_, {module.path, module.identity()}, modules_, module);
}

LocationId Catalog::add(const Location& location) {
  return intern(location_ids_, {location.module, location.offset}, locations_, location);
}

StackId Catalog::add(StackFrame frame) {
  StackId id = first_callees_[index_of(frame.caller)];
  if (id == StackId{}) {
    id = first_callees_[index_of(frame.caller)] = static_cast<StackId>(frames_.size());
    frames_.push_back(frame);
  } else if (frames_[index_of(id)].location != frame.location) {
    id = intern(other_callees_, {frame.caller, frame.location}, frames_, frame);
  }
  first_callees_.resize(frames_.size());
  return id;
}

FileId Catalog::add(const File& file) {
  const FileId id = intern(file_ids_, file.path, files_, file);
  File& known = files_[index_of(id)];
  if (known.type == FileType::kNotOpened) known.type = file.type;
  if (known.opened_as == NameId{}) known.opened_as = file.opened_as;
  known.size = std::max(known.size, file.size);
  return id;
}

}  // namespace layertrace
