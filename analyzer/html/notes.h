#pragma once

#include "analyzer/table/table.h"

namespace layertrace::html {

/// The sentences of the text report, by topic, so that both formats say the same.
Table make_notes(const Tables& report);

}  // namespace layertrace::html
