#pragma once

// JSON for millions of small events, appended to a buffer.

#include <string>

#include "analyzer/export/trace_writer.h"

namespace layertrace::exports {

void append_json(std::string& out, std::string_view text);
void append_json(std::string& out, std::int64_t number);
void append_json(std::string& out, double number);
void append_json(std::string& out, Argument::Words words);

/// As text, if a damaged trace has left it something else.
void append_json(std::string& out, Argument::Numbers numbers);

/// With every digit.
void append_microseconds(std::string& out, Nanos time);

}  // namespace layertrace::exports
