#pragma once

// The variables that limit what is recorded, when, and how much.

#include "preload/record/gate.h"

namespace layertrace::runtime {

/// Reads them, for this process and those that it forks. If one is malformed it warns and returns false, and nothing
/// should be recorded: the user has asked for a limit.
bool read_settings(const sys::SignalsBlocked& blocked);

const record::Settings& settings();

/// Whether the user chose not to record a subject at all.
bool is_left_out(schema::Subject subject);

}  // namespace layertrace::runtime
