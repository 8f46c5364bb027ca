#pragma once

#include <span>
#include <string>

#include "analyzer/html/row_choice.h"

namespace layertrace::html {

/// The JSON that page/data.js reads: each table by columns, with every text and frame given once.
std::string make_page_data(std::span<const Table* const> tables, const Room& room);

}  // namespace layertrace::html
