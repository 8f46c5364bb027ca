#pragma once

#include <vector>

#include "analyzer/table/table.h"

namespace layertrace::findings {

/// Blocks, and those that they can be held against.
struct Comparison {
  std::vector<Table::Row> blocks;
  std::vector<Table::Row> peers;
  bool are_alike;  // if not, one block that has no like is held against the usual kind in its stack
};

/// Sorts each stack's blocks by the modules that they are made of and by the shape that they take in.
std::vector<Comparison> comparisons_of(const Table& layers);

/// How the weights and work of a block compare with its peer's, as far as they are known.
struct Contrast {
  enum class Kind { kUnknown, kSame, kLarger, kOtherTypes };

  Kind kind = Kind::kUnknown;
  std::string sentences;
};

Contrast contrast(const Table::Row& block, const Table::Row& peer);

}  // namespace layertrace::findings
