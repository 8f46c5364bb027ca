#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analyzer/capture/decoder.h"
#include "analyzer/capture/stream.h"
#include "schema/row.h"

namespace layertrace::capture {

/// Reads a stream's rows, passing over the chunks that turn out to be damaged.
class RowReader {
 public:
  using OnDamage = std::function<void(const Chunk&)>;
  using OnRows = std::function<void(std::span<const schema::Word>)>;

  void read_definitions(const Stream& stream, const OnRows& on_rows, const OnDamage& on_damage);

  /// Leaves no rows if the chunk is damaged. `kinds` is as for ChunkDecoder.
  bool load(const Chunk& chunk, std::vector<schema::Word>& rows, const OnDamage& on_damage,
            std::uint64_t kinds = ~std::uint64_t{0});

 private:
  PayloadReader payloads_;
  ChunkDecoder decoder_;
};

}  // namespace layertrace::capture
