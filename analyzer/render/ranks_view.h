#pragma once

#include "analyzer/render/views.h"

namespace layertrace::render {

/// The ranks of a job side by side, and their hosts' clocks.
View show_ranks;

/// Their part of the first screen, with a heading, if there are several.
void summarize_ranks(Page& page, const Tables& tables);

}  // namespace layertrace::render
