#pragma once

#include <string_view>

#include "analyzer/capture/id_table.h"
#include "schema/row.h"

namespace layertrace::capture {

/// Refuses a stream's names and stacks that are too large. Each use of one costs in proportion to its size.
class DefinitionLimits {
 public:
  explicit DefinitionLimits(std::string_view file_name) : file_name_(file_name) {}

  /// Throws Error.
  void check(schema::Row row);

 private:
  std::string_view file_name_;
  IdTable<schema::FrameId, std::uint32_t> depths_;
};

}  // namespace layertrace::capture
