#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analyzer/capture/chunk.h"

namespace layertrace::capture {

/// The event chunks of one program image, wherever they were found.
struct Stream {
  /// Orders each lane, and drops chunks that were given twice.
  void sort();

  /// The calls that the writer had written, whether or not their chunks are here.
  std::uint64_t calls_written() const;
  std::uint64_t calls_present() const;
  bool has_gaps(bool may_lack_starts) const;

  /// By the chunks' headers, where several kinds share a bit.
  bool may_have(schema::Kind kind) const;

  const schema::ChunkHeader& any_header() const { return lanes.begin()->second.front().header; }

  std::map<std::uint32_t, std::vector<Chunk>> lanes;
  std::string file_name;  // for messages
};

}  // namespace layertrace::capture
