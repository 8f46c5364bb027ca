#pragma once

// Where a process stands among the ranks and hosts of a job. The rules at the top of records.h hold here too.

#include "schema/records.h"

namespace layertrace::schema {

/// The numbers that a launcher gave. A later record replaces an earlier one. Each but the rank may be kUnknown.
struct Job {
  static constexpr Kind kKind = Kind::kJob;
  StringId launcher;
  std::int64_t rank;
  std::int64_t ranks;
  std::int64_t local_rank;
};

enum class ClockState : Word { kNotAsked, kSynchronized, kUnsynchronized };

/// What the kernel said of CLOCK_REALTIME when the program began.
struct HostClock {
  static constexpr Kind kKind = Kind::kHostClock;
  Word kernel;  // a hash of its boot id, so containers on one machine have the same; zero if it could not be read
  ClockState state;
  Word most_error_ns;
  Word estimated_error_ns;
};

}  // namespace layertrace::schema
