#include "analyzer/capture/lane_merger.h"

#include <algorithm>

#include "schema/cpu_records.h"

namespace layertrace::capture {

LaneMerger::LaneMerger(RowReader& reader, const Stream& stream, std::uint64_t kinds, RowReader::OnDamage on_damage,
                       OnGap on_gap)
    : reader_(reader), kinds_(kinds), on_damage_(std::move(on_damage)), on_gap_(std::move(on_gap)) {
  for (const auto& [lane, chunks] : stream.lanes) {
    if (!schema::is_thread(lane) && lane != schema::kCpuLane) continue;
    turns_.push_back({chunks.front().header.first_time, lanes_.size()});
    lanes_.push_back({lane, chunks});
  }
  std::ranges::sort(turns_, std::less());
  // Two cores use a little more of the processor than one, which is worth it only where the wait would be felt.
  constexpr std::uint64_t kManyCalls = 10'000'000;
  if (stream.calls_present() >= kManyCalls && std::thread::hardware_concurrency() > 1) ahead_.emplace(kinds);
}

void LaneMerger::load_next_chunk(Lane& lane) {
  const Chunk& chunk = lane.chunks.front();
  const bool is_intact = !is_wanted(chunk) || load(chunk, lane);
  if (!is_intact || chunk.header.records_before != lane.records_seen) on_gap_(lane.number);
  lane.records_seen = chunk.header.records_before + chunk.header.records;
  lane.chunks = lane.chunks.subspan(1);
  lane.at = lane.rows.data();
  lane.end = lane.at + (is_wanted(chunk) ? lane.rows.size() : 0);
}

bool LaneMerger::load(const Chunk& chunk, Lane& lane) {
  if (!ahead_) return reader_.load(chunk, lane.rows, on_damage_, kinds_);
  std::future<ReadAhead::Loaded> own = lane.next.valid() ? std::move(lane.next) : ahead_->load(chunk, {});
  if (lane.chunks.size() > 1 && is_wanted(lane.chunks[1]))
    lane.next = ahead_->load(lane.chunks[1], std::move(lane.rows));
  ReadAhead::Loaded loaded = own.get();
  lane.rows = std::move(loaded.rows);
  if (!loaded.is_intact) on_damage_(chunk);
  return loaded.is_intact;
}

/// Busy threads take turns every row or two, so the first is replaced in one descent, rather than popped and pushed.
void LaneMerger::requeue(Lane& lane) {
  Turn moved = turns_.front();
  if (lane.at != lane.end) {
    moved.time = schema::Row(lane.at).time();
  } else if (!lane.chunks.empty()) {
    moved.time = lane.chunks.front().header.first_time;
  } else {
    lane.rows = std::vector<schema::Word>();
    moved = turns_.back();
    turns_.pop_back();
    if (turns_.empty()) return;
  }
  std::size_t place = 0;
  for (std::size_t child = 1; child < turns_.size(); child = 2 * place + 1) {
    if (child + 1 < turns_.size() && turns_[child + 1] < turns_[child]) ++child;
    if (moved < turns_[child]) break;
    turns_[place] = turns_[child];
    place = child;
  }
  turns_[place] = moved;
}

}  // namespace layertrace::capture
