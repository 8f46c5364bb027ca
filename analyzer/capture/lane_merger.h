#pragma once

#include "analyzer/capture/read_ahead.h"

namespace layertrace::capture {

/// The rows of a stream's threads, merged by time. Memory is one or two chunks for each lane that is active at once.
class LaneMerger {
 public:
  /// Is told where a lane breaks off.
  using OnGap = std::function<void(std::uint32_t lane)>;

  /// `kinds` is as for ChunkDecoder. Chunks with none of them are not read.
  LaneMerger(RowReader& reader, const Stream& stream, std::uint64_t kinds, RowReader::OnDamage on_damage, OnGap on_gap);

  /// Calls `on_lane(lane)` before each run of one lane's rows, and `on_row(row)` until that returns false.
  template <class OnLane, class OnRow>
  void read(OnLane on_lane, OnRow on_row) {
    while (!turns_.empty()) {
      Lane& lane = lanes_[turns_.front().lane];
      if (lane.at == lane.end) load_next_chunk(lane);
      const schema::Ticks limit = next_turn();
      on_lane(lane.number);
      const schema::Word* at = lane.at;
      for (const schema::Word* end = lane.end; at != end && schema::Row(at).time() <= limit;) {
        const schema::Row row(at);
        at += row.size();
        if (!on_row(row)) return;
      }
      lane.at = at;
      requeue(lane);
    }
  }

 private:
  struct Lane {
    std::uint32_t number;
    std::span<const Chunk> chunks;  // not yet loaded
    std::vector<schema::Word> rows{};
    const schema::Word* at = nullptr;
    const schema::Word* end = nullptr;
    std::uint64_t records_seen = 0;
    std::future<ReadAhead::Loaded> next{};  // the first of `chunks`, if it has been asked for
  };

  struct Turn {
    bool operator<(const Turn& other) const { return time < other.time || (time == other.time && lane < other.lane); }

    schema::Ticks time;
    std::size_t lane;
  };

  schema::Ticks next_turn() const {
    if (turns_.size() < 3) return turns_.size() == 2 ? turns_[1].time : ~schema::Ticks{0};
    return std::min(turns_[1].time, turns_[2].time);
  }

  void load_next_chunk(Lane& lane);
  bool is_wanted(const Chunk& chunk) const { return (chunk.header.kinds & kinds_) != 0; }
  bool load(const Chunk& chunk, Lane& lane);
  void requeue(Lane& lane);

  RowReader& reader_;
  std::uint64_t kinds_;
  RowReader::OnDamage on_damage_;
  OnGap on_gap_;
  std::vector<Lane> lanes_;
  std::vector<Turn> turns_;  // a heap, with the earliest first
  std::optional<ReadAhead> ahead_;
};

}  // namespace layertrace::capture
