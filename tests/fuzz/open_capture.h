#pragma once

// A file of chunks, taken apart so that it can be changed behind its checksums.

#include <string>
#include <string_view>
#include <vector>

#include "schema/chunk.h"

namespace layertrace::fuzz {

struct Record {
  schema::Kind kind;
  schema::Ticks time;
  std::vector<schema::Word> fields;
  std::string text;
};

struct OpenChunk {
  /// Fills `records` from `payload`, and returns whether there are any.
  bool decode();
  /// The reverse. Times are made to rise, and each kind gets the fields of its first record.
  void encode();

  schema::ChunkHeader header;
  std::string payload;  // unpacked
  std::vector<Record> records;
};

/// Leaves out what is damaged.
std::vector<OpenChunk> take_apart(std::string_view file);

/// With `renumber`, the counts in the headers agree again with the chunks that are there.
std::string put_together(std::vector<OpenChunk>& chunks, bool renumber);

}  // namespace layertrace::fuzz
