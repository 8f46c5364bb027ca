#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "analyzer/capture/definitions.h"
#include "schema/switch_records.h"

namespace layertrace::capture {

/// What a stream's definitions say of how it was recorded.
struct Circumstances {
  /// Takes the row if it is of these, or of the process's job or clock.
  bool read(schema::Row row, const Definitions& definitions, Process& process);

  bool reached_cap() const {
    return std::ranges::count(switches, schema::SwitchCause::kSizeCap, &schema::Switch::cause) != 0;
  }

  schema::Choices choices{};
  std::vector<schema::Switch> switches;
  std::optional<schema::OutputFailure> failure;
};

}  // namespace layertrace::capture
