#include "analyzer/capture/decoder.h"

#include <events_generated.h>

#include <array>
#include <utility>

#include "schema/chunk.h"
#include "schema/row.h"

namespace layertrace::capture {
namespace {

using schema::Word;

constexpr std::size_t kMaxWords = schema::kMaxPayloadBytes / sizeof(Word);

bool unpack(const fb::Column* column, std::size_t count, std::vector<Word>& values) {
  if (column == nullptr || column->planes() == nullptr || column->shift() >= 64) return false;
  const std::size_t width = column->planes()->size() / count;
  if (width > sizeof(Word) || width * count != column->planes()->size()) return false;

  values.assign(count, 0);
  const std::uint8_t* bytes = column->planes()->data();
  for (std::size_t plane = 0; plane < width; ++plane) {
    for (Word& value : values) value |= Word{*bytes++} << 8 * plane;
  }
  const unsigned shift = column->shift();
  if (column->coding() == fb::Coding::Plain) {
    for (Word& value : values) value <<= shift;
    return true;
  }
  Word previous = column->base();
  for (Word& value : values) value = previous += (value >> 1U ^ (0 - (value & 1U))) << shift;
  return column->coding() == fb::Coding::Delta;
}

/// The records of one kind, while they are being laid out.
struct KindState {
  const fb::RecordTable* table = nullptr;
  std::size_t fields = 0;
  std::size_t count = 0;
  std::size_t first = 0;  // in the list of starts
  std::size_t placed = 0;
  std::vector<Word> text_sizes;
};
using Kinds = std::array<KindState, 256>;

bool read_tables(const fb::Events& events, Kinds& kinds) {
  for (const std::uint8_t kind : *events.kinds()) ++kinds[kind].count;
  std::size_t first = 0;
  for (const fb::RecordTable* table : *events.tables()) {
    KindState& kind = kinds[table->kind()];
    if (kind.table != nullptr || kind.count == 0 || table->fields() == nullptr) return false;
    kind.table = table;
    kind.fields = table->fields()->size();
    kind.first = std::exchange(first, first + kind.count);
    if (kind.fields > schema::kMaxFields) return false;
    if (table->text() == nullptr) continue;

    if (!unpack(table->text_sizes(), kind.count, kind.text_sizes)) return false;
    std::size_t left = table->text()->size();
    for (const Word size : kind.text_sizes) {
      if (size > left) return false;
      left -= size;
    }
  }
  return first == events.kinds()->size();
}

}  // namespace

bool ChunkDecoder::decode(std::span<const std::uint8_t> payload, std::size_t records, std::vector<Word>& rows) {
  flatbuffers::Verifier verifier(payload.data(), payload.size());
  if (!fb::VerifySizePrefixedEventsBuffer(verifier)) return false;
  const fb::Events& events = *fb::GetSizePrefixedEvents(payload.data());
  if (events.kinds() == nullptr || events.tables() == nullptr || events.kinds()->size() != records || records == 0)
    return false;
  Kinds kinds;
  if (records > kMaxWords || !read_tables(events, kinds) || !unpack(events.ticks(), records, values_)) return false;

  std::size_t words = 0;
  for (const KindState& kind : kinds) {
    words += kind.count * schema::row_words(kind.fields, 0);
    for (const Word size : kind.text_sizes) words += schema::words_for(size);
  }
  if (words > kMaxWords) return false;
  rows.resize(words);
  starts_by_kind_.resize(records);

  const std::uint8_t* order = events.kinds()->data();
  for (std::size_t record = 0, at = 0; record < records; ++record) {
    KindState& kind = kinds[order[record]];
    const std::size_t text_size = kind.text_sizes.empty() ? 0 : kind.text_sizes[kind.placed];
    starts_by_kind_[kind.first + kind.placed++] = at;
    rows[at] = schema::row_header(schema::Kind{order[record]}, kind.fields, text_size);
    rows[at + 1] = values_[record];
    at += schema::row_words(kind.fields, text_size);
  }

  for (const KindState& kind : kinds) {
    const auto starts = std::span(starts_by_kind_).subspan(kind.first, kind.count);
    for (std::size_t field = 0; field < kind.fields; ++field) {
      if (!unpack(kind.table->fields()->Get(field), kind.count, values_)) return false;
      for (std::size_t i = 0; i < starts.size(); ++i) rows[starts[i] + schema::kRowPrefixWords + field] = values_[i];
    }
    for (std::size_t i = 0, taken = 0; i < kind.text_sizes.size(); taken += kind.text_sizes[i++]) {
      Word* text = rows.data() + starts[i] + schema::row_words(kind.fields, 0);
      std::fill_n(text, schema::words_for(kind.text_sizes[i]), 0);
      std::memcpy(text, kind.table->text()->data() + taken, kind.text_sizes[i]);
    }
  }
  return true;
}

}  // namespace layertrace::capture
