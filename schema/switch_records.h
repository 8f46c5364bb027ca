#pragma once

// When a stream was recording, and what. The rules at the top of records.h hold here too.

#include "schema/records.h"

namespace layertrace::schema {

/// What the user asked for. A stream without this record has every subject, and no limit.
struct Choices {
  static constexpr Kind kKind = Kind::kChoices;
  bool operator==(const Choices&) const = default;

  Word left_out;           // Subjects
  Word most_bytes;         // of the whole capture
  Word kept_bytes;         // of this stream's latest events, which overwrite the older ones
  Word heap_sample_bytes;  // see heap_sampling.h
};

enum class SwitchCause : Word { kSchedule = 1, kRequest, kSizeCap, kSlowOutput };

/// Recording paused or resumed. A stream begins with it on. Lanes may hold a few records from while it was off, which
/// readers pass over.
struct Switch {
  static constexpr Kind kKind = Kind::kSwitch;
  Word on;
  SwitchCause cause;
  Ticks time;  // when it took effect, which is earlier than this record if the process was idle
};

/// Added by a reader, from the spool's header.
struct OutputFailure {
  static constexpr Kind kKind = Kind::kOutputFailure;
  Word error;       // Linux's errno
  Word is_counted;  // 1 if the loss counters hold every call that is missing
};

}  // namespace layertrace::schema
