#include "analyzer/capture/definition_limits.h"

#include "analyzer/model/input_limits.h"

namespace layertrace::capture {

void DefinitionLimits::check(schema::Row row) {
  if (row.kind() == schema::Kind::kString) kNameBytes.enforce(row.text_size(), file_name_);
  if (row.kind() != schema::Kind::kFrame) return;
  const auto frame = row.as<schema::Frame>();
  const auto caller = depths_.find(frame.caller);
  const std::uint32_t depth = 1 + (caller == depths_.end() || frame.caller == schema::FrameId{} ? 0 : caller->second);
  kStackFrames.enforce(depth, file_name_);
  // A definition that the reader passes over must not make a deep stack look shallow.
  std::uint32_t& known = depths_[frame.id];
  known = std::max(known, depth);
}

}  // namespace layertrace::capture
