#include "open_capture.h"

#include <algorithm>
#include <map>

#include "analyzer/capture/chunk_scan.h"
#include "analyzer/capture/decoder.h"
#include "analyzer/model/error.h"
#include "harness.h"
#include "schema/encoder.h"
#include "schema/row.h"

namespace layertrace::fuzz {
namespace {

template <class T>
std::string_view bytes_of(std::span<T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

}  // namespace

bool OpenChunk::decode() {
  if (header.type != schema::ChunkType::kEvents || !records.empty()) return !records.empty();
  const std::vector<std::uint8_t> aligned(payload.begin(), payload.end());
  std::vector<schema::Word> rows;
  if (!capture::ChunkDecoder().decode(aligned, header.records, rows)) return false;
  schema::for_each_row(rows, [&](schema::Row row) {
    Record& record = records.emplace_back(Record{row.kind(), row.time(), {}, std::string(row.text())});
    for (std::size_t field = 0; field < row.field_count(); ++field) record.fields.push_back(row.field(field));
  });
  return true;
}

void OpenChunk::encode() {
  std::vector<schema::Word> rows;
  std::map<schema::Kind, std::size_t> widths;
  schema::Ticks time = 0;
  for (Record& record : records) {
    record.fields.resize(widths.try_emplace(record.kind, record.fields.size()).first->second);
    time = std::max(time, record.time);
    rows.insert(rows.end(), {schema::row_header(record.kind, record.fields.size(), record.text.size()), time});
    rows.insert(rows.end(), record.fields.begin(), record.fields.end());
    const std::size_t text_start = rows.size();
    rows.resize(text_start + schema::words_for(record.text.size()));
    std::ranges::copy(record.text, reinterpret_cast<char*>(rows.data() + text_start));
  }
  static const auto encoder = std::make_unique<schema::ChunkEncoder>();
  const schema::ChunkEncoder::Chunk encoded = encoder->encode(rows);
  if (encoded.header == nullptr) return;
  const auto frame = encoded.bytes.subspan(sizeof header);
  capture::PayloadReader reader;
  payload = bytes_of(reader.unpacked({.header = *encoded.header, .payload = {frame.begin(), frame.end()}}).value());
  header.records = encoded.header->records;
  header.calls = encoded.header->calls;
  header.kinds = encoded.header->kinds;
  header.first_time = encoded.header->first_time;
  header.last_time = encoded.header->last_time;
}

std::vector<OpenChunk> take_apart(std::string_view file) try {
  std::vector<OpenChunk> chunks;
  capture::PayloadReader reader;
  for (const capture::Chunk& chunk : capture::scan_chunks(InputFile(scratch_file("parent", file))).chunks) {
    if (const auto payload = reader.unpacked(chunk)) chunks.push_back({chunk.header, std::string(bytes_of(*payload))});
  }
  return chunks;
} catch (const Error&) {
  return {};
}

std::string put_together(std::vector<OpenChunk>& chunks, bool renumber) {
  std::string file;
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> records;
  std::map<std::uint64_t, std::uint64_t> calls;
  for (OpenChunk& chunk : chunks) {
    schema::ChunkHeader& header = chunk.header;
    if (renumber) {
      header.records_before = (records[{header.stream, header.lane}] += header.records) - header.records;
      header.calls_before = (calls[header.stream] += header.calls) - header.calls;
    }
    const capture::Chunk packed = capture::make_chunk(header.type, std::as_bytes(std::span(chunk.payload)));
    header.packed_bytes = packed.header.packed_bytes;
    header.unpacked_bytes = packed.header.unpacked_bytes;
    schema::seal(header);
    file.append(bytes_of(std::span(&header, 1))).append(bytes_of(std::span(packed.payload)));
  }
  return file;
}

}  // namespace layertrace::fuzz
