#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "analyzer/model/ids.h"

namespace layertrace {

/// The call that a thread was in when its process ended, or when a running one's capture was read.
struct CallUnfinished {
  ThreadId thread;
  std::string call;
  std::string path;  // empty if it has none
  std::optional<std::uint64_t> bytes;
  std::optional<Nanos> start;
};

}  // namespace layertrace
