#include "analyzer/capture/definition_limits.h"

#include "analyzer/model/input_limits.h"

namespace layertrace::capture {

void DefinitionLimits::check(schema::Row row) {
  if (row.kind() == schema::Kind::kString) kNameBytes.enforce(row.text_size(), file_name_);
  if (row.kind() != schema::Kind::kFrame) return;
  const auto frame = row.as<schema::Frame>();
  const std::uint32_t depth = 1 + depths_[frame.caller];
  kStackFrames.enforce(depth, file_name_);
  // A definition that the reader passes over must not make a deep stack look shallow.
  depths_.set(frame.id, std::max(depths_[frame.id], depth));
}

}  // namespace layertrace::capture
