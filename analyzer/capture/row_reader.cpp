#include "analyzer/capture/row_reader.h"

#include <queue>

#include "analyzer/capture/definition_limits.h"
#include "schema/cpu_records.h"

namespace layertrace::capture {
namespace {

using schema::Row;

struct LaneCursor {
  schema::Ticks next_time() const {
    return at < rows.size() ? Row(&rows[at]).time() : chunks.front().header.first_time;
  }
  bool finished() const { return at == rows.size() && chunks.empty(); }

  std::uint32_t lane;
  std::span<const Chunk> chunks;  // not yet loaded
  std::vector<schema::Word> rows;
  std::size_t at = 0;
  std::uint64_t records_seen = 0;
};

}  // namespace

bool RowReader::load(const Chunk& chunk, std::vector<schema::Word>& rows, const OnDamage& on_damage) {
  const auto payload = payloads_.unpacked(chunk);
  if (payload && decoder_.decode(*payload, chunk.header.records, rows)) {
    payloads_.admit(chunk, std::span(rows).size_bytes());
    return true;
  }
  rows.clear();
  on_damage(chunk);
  return false;
}

void RowReader::read_definitions(const Stream& stream, const OnRun& on_run, const OnDamage& on_damage) {
  const auto lane = stream.lanes.find(schema::kDefinitionLane);
  if (lane == stream.lanes.end()) return;
  std::vector<schema::Word> rows;
  DefinitionLimits limits(stream.file_name);
  for (const Chunk& chunk : lane->second) {
    if (!load(chunk, rows, on_damage)) continue;
    schema::for_each_row(rows, [&](Row row) { limits.check(row); });
    if (!on_run(schema::kDefinitionLane, rows)) return;
  }
}

void RowReader::read_events(const Stream& stream, std::uint64_t kinds, const OnRun& on_run, const OnDamage& on_damage,
                            const OnGap& on_gap) {
  std::vector<LaneCursor> cursors;
  using Turn = std::pair<schema::Ticks, std::size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (const auto& [lane, chunks] : stream.lanes) {
    if (!schema::is_thread(lane) && lane != schema::kCpuLane) continue;
    cursors.push_back({lane, chunks});
    turns.emplace(cursors.back().next_time(), cursors.size() - 1);
  }

  while (!turns.empty()) {
    const std::size_t index = turns.top().second;
    turns.pop();
    LaneCursor& cursor = cursors[index];
    if (cursor.at == cursor.rows.size()) {
      const Chunk& chunk = cursor.chunks.front();
      cursor.rows.clear();
      const bool intact = (chunk.header.kinds & kinds) == 0 || load(chunk, cursor.rows, on_damage);
      if (!intact || chunk.header.records_before != cursor.records_seen) on_gap(cursor.lane);
      cursor.records_seen = chunk.header.records_before + chunk.header.records;
      cursor.chunks = cursor.chunks.subspan(1);
      cursor.at = 0;
    }

    const schema::Ticks limit = turns.empty() ? ~schema::Ticks{0} : turns.top().first;
    const std::size_t first = cursor.at;
    while (cursor.at < cursor.rows.size() && Row(&cursor.rows[cursor.at]).time() <= limit) {
      cursor.at += Row(&cursor.rows[cursor.at]).size();
    }
    if (!on_run(cursor.lane, std::span(cursor.rows).subspan(first, cursor.at - first))) return;

    if (cursor.finished()) {
      cursor.rows = std::vector<schema::Word>();
    } else {
      turns.emplace(cursor.next_time(), index);
    }
  }
}

}  // namespace layertrace::capture
