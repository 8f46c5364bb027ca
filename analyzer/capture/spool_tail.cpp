#include "analyzer/capture/spool_tail.h"

#include <atomic>
#include <cstring>
#include <utility>

#include "analyzer/capture/chunk_scan.h"
#include "analyzer/model/input_limits.h"
#include "schema/encoder.h"
#include "schema/row.h"
#include "schema/switch_records.h"

namespace layertrace::capture {
namespace {

using schema::Row;
using schema::Word;

constexpr std::uint32_t kSmallestBlock = 4096;

std::uint64_t records_in(const Stream& stream, std::uint32_t lane) {
  const auto found = stream.lanes.find(lane);
  if (found == stream.lanes.end()) return 0;
  return found->second.back().header.records_before + found->second.back().header.records;
}

}  // namespace

std::optional<SpoolTail> SpoolTail::read(const InputFile& file) {
  SpoolTail tail;
  schema::SpoolHeader& header = tail.header_;
  if (!file.read_object(0, header) || header.signature != schema::kSpoolSignature) return {};
  if (header.version > schema::kFormatVersion) refuse_version(file, header.version);
  if (header.header_bytes < sizeof header || header.block_bytes < kSmallestBlock) return {};
  if (header.blocks_in_memory != 0 && file.size() <= header.header_bytes) return tail;
  kSpoolBlocks.enforce(file.size() / header.block_bytes, file.path().native());
  for (std::uint64_t at = header.header_bytes; at < file.size(); at += header.block_bytes) tail.read_block(file, at);
  // A live process may have defined more while its threads' blocks were read, and their rows use those definitions.
  tail.read_block(file, header.header_bytes);
  return tail;
}

void SpoolTail::read_block(const InputFile& file, std::uint64_t offset) {
  Block block{};
  schema::BlockHeader after{};
  const std::size_t most_words =
      std::min((header_.block_bytes - sizeof block.header) / sizeof(Word), schema::ChunkEncoder::kMaxWords);
  if (!file.read_object(offset, block.header) || block.header.committed_words > most_words) {
    damaged_ = true;
    return;
  }
  block.rows.resize(block.header.committed_words);
  // A live process may be writing, and only x86-64 keeps these three reads in order by itself.
  std::atomic_thread_fence(std::memory_order_acquire);
  const bool has_rows = file.read(offset + sizeof block.header, std::as_writable_bytes(std::span(block.rows)));
  std::atomic_thread_fence(std::memory_order_acquire);
  if (!has_rows || !file.read_object(offset, after)) {
    damaged_ = true;
    return;
  }
  const schema::CallSlot& slot = block.header.in_progress;
  // A running thread may have been between two calls' fields.
  if (slot.call != 0 && after.lane == block.header.lane && std::memcmp(&slot, &after.in_progress, sizeof slot) == 0)
    unfinished_calls_.push_back(schema::UnfinishedCall::from(block.header.lane, slot));
  const bool reused = after.lane != block.header.lane || after.records_before != block.header.records_before ||
                      after.committed_words < block.header.committed_words;
  if (reused) return;  // so its rows are in the stream's file by now
  block.rows.resize(schema::sound_words(block.rows));
  damaged_ = damaged_ || block.rows.size() != block.header.committed_words;
  if (!block.rows.empty()) blocks_.push_back(std::move(block));
}

SpoolTail::Block SpoolTail::closing_records(const Stream& stream) const {
  const auto definitions = stream.lanes.find(schema::kDefinitionLane);
  const schema::Ticks time = definitions == stream.lanes.end() ? 0 : definitions->second.back().header.last_time;
  Block block{{.lane = schema::kDefinitionLane,
               .records_before = records_in(stream, schema::kDefinitionLane),
               .clock = header_.clock}};
  const auto add = [&]<class Record>(const Record& record) {
    const std::size_t at = block.rows.size();
    block.rows.resize(at + schema::row_words(schema::kFieldCount<Record>, 0));
    schema::write_row(&block.rows[at], time, record);
  };
  for (std::size_t counter = 0; counter < header_.losses.size(); ++counter) {
    if (header_.losses[counter] != 0) add(schema::Loss{counter, header_.losses[counter]});
  }
  for (const schema::UnfinishedCall& call : unfinished_calls_) add(call);
  if (header_.blocks_in_memory != 0) add(schema::Notice{schema::NoticeCode::kSpoolInMemory});
  if (header_.output_error != 0)
    add(schema::OutputFailure{header_.output_error,
                              header_.blocks_in_memory == 0 || header_.losses_are_final != 0 ? 1U : 0U});
  // A process that was told to stop and has made no call since has not recorded that yet. The bell is 1 if it was
  // alive.
  if (header_.gate >> 24U == 1 && header_.request.from_ns == 0 && header_.blocks_in_memory == 0)
    add(schema::Switch{0, schema::SwitchCause::kRequest, ~schema::Ticks{0} >> 8U});
  if (!damaged_) add(schema::Notice{schema::NoticeCode::kTailFromSpool});
  return block;
}

void SpoolTail::append_to(Stream& stream) const {
  const auto encoder = std::make_unique<schema::ChunkEncoder>();
  std::uint64_t calls = stream.calls_written();
  const auto append = [&](const Block& block) {
    std::span<const Word> rows = block.rows;
    std::uint64_t before = block.header.records_before;
    for (const std::uint64_t known = records_in(stream, block.header.lane); before < known && !rows.empty(); ++before) {
      rows = rows.subspan(Row(rows.data()).size());
    }
    const auto encoded = encoder->encode(rows);
    if (encoded.header == nullptr) return;

    const auto payload = encoded.bytes.subspan(sizeof(schema::ChunkHeader));
    Chunk chunk{.header = *encoded.header, .payload = {payload.begin(), payload.end()}};
    chunk.header.stream = header_.stream;
    chunk.header.lane = block.header.lane;
    chunk.header.records_before = before;
    chunk.header.calls_before = std::exchange(calls, calls + chunk.header.calls);
    chunk.header.origin_unix_ns = header_.origin_unix_ns;
    chunk.header.clock = block.header.clock;
    schema::seal(chunk.header);
    stream.lanes[block.header.lane].push_back(std::move(chunk));
  };
  for (const Block& block : blocks_) append(block);
  append(closing_records(stream));
}

}  // namespace layertrace::capture
