#pragma once

#include <optional>
#include <vector>

#include "analyzer/capture/stream.h"
#include "schema/spool.h"
#include "schema/unfinished_records.h"

namespace layertrace::capture {

/// A copy of a spool that a killed or running process has left. Take it before scanning the stream's file: whatever
/// leaves the spool meanwhile is then in the file.
class SpoolTail {
 public:
  /// None if the file is no spool. Throws Error for one of a newer format.
  static std::optional<SpoolTail> read(const InputFile& file);

  std::uint64_t stream_id() const { return header_.stream; }
  bool damaged() const { return damaged_; }

  /// Adds as chunks what the stream lacks, with the loss counters, the calls in progress and a notice of their source.
  void append_to(Stream& stream) const;

 private:
  struct Block {
    schema::BlockHeader header;
    std::vector<schema::Word> rows;
  };

  void read_block(const InputFile& file, std::uint64_t offset);
  Block closing_records(const Stream& stream) const;

  schema::SpoolHeader header_{};
  std::vector<Block> blocks_;
  std::vector<schema::UnfinishedCall> unfinished_calls_;
  bool damaged_ = false;
};

}  // namespace layertrace::capture
