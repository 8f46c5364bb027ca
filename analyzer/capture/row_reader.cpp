#include "analyzer/capture/row_reader.h"

#include "analyzer/capture/definition_limits.h"

namespace layertrace::capture {

using schema::Row;

bool RowReader::load(const Chunk& chunk, std::vector<schema::Word>& rows, const OnDamage& on_damage,
                     std::uint64_t kinds) {
  const auto payload = payloads_.unpacked(chunk);
  if (payload && decoder_.decode(*payload, chunk.header.records, rows, kinds)) {
    payloads_.admit(chunk, std::span(rows).size_bytes());
    return true;
  }
  rows.clear();
  on_damage(chunk);
  return false;
}

void RowReader::read_definitions(const Stream& stream, const OnRows& on_rows, const OnDamage& on_damage) {
  const auto lane = stream.lanes.find(schema::kDefinitionLane);
  if (lane == stream.lanes.end()) return;
  std::vector<schema::Word> rows;
  DefinitionLimits limits(stream.file_name);
  for (const Chunk& chunk : lane->second) {
    if (!load(chunk, rows, on_damage)) continue;
    schema::for_each_row(rows, [&](Row row) { limits.check(row); });
    on_rows(rows);
  }
}

}  // namespace layertrace::capture
