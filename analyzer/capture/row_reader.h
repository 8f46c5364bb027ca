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
  /// Takes a run of one lane's rows, and returns whether to go on.
  using OnRun = std::function<bool(std::uint32_t lane, std::span<const schema::Word> rows)>;

  void read_definitions(const Stream& stream, const OnRun& on_run, const OnDamage& on_damage);

  /// Leaves no rows if the chunk is damaged. `kinds` is as for ChunkDecoder.
  bool load(const Chunk& chunk, std::vector<schema::Word>& rows, const OnDamage& on_damage,
            std::uint64_t kinds = ~std::uint64_t{0});

 private:
  PayloadReader payloads_;
  ChunkDecoder decoder_;
};

}  // namespace layertrace::capture
