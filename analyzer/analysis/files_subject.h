#pragma once

#include "analyzer/analysis/files_storage.h"
#include "analyzer/analysis/files_traffic.h"

namespace layertrace::analysis {

/// A file, a set of shards or a class of device.
struct IoSubject {
  /// Takes in a file's figures that are known only at the end.
  void add_member(const IoSubject& member);

  Cell class_name() const { return null_if_empty(kDeviceClassNames[index_of(device_class)]); }
  std::optional<std::uint64_t> touched_bytes() const;
  std::optional<std::uint64_t> storage_bytes() const;

  /// "cold", "partial", "warm" or "bypassed"; empty if it is not known.
  std::string_view cache() const;

  FileId file{};
  std::string path;  // empty for a class
  DeviceClass device_class = DeviceClass::kUnknown;
  const Storage* storage = nullptr;  // of a file
  bool is_storage = true;            // not a pipe, a socket or the like
  bool was_placed = false;           // where it is kept was recorded
  std::uint64_t files = 0;
  std::uint64_t needed_bytes = 0;  // read or touched, each once
  Traffic traffic;
  Fetched fetched;
};

}  // namespace layertrace::analysis
