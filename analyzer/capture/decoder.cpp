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

bool is_sound(const fb::Column* column, std::size_t count) {
  if (column == nullptr || column->planes() == nullptr || column->shift() >= 64) return false;
  const std::size_t width = column->planes()->size() / count;
  return width <= sizeof(Word) && width * count == column->planes()->size() &&
         (column->coding() == fb::Coding::Plain || column->coding() == fb::Coding::Delta);
}

template <std::size_t kWidth, class Take>
void unpack_planes(const fb::Column& column, std::size_t count, Take take) {
  const auto joined = [bytes = column.planes()->data(), count](std::size_t index) {
    Word value = 0;
#pragma GCC unroll 8
    for (std::size_t plane = 0; plane != kWidth; ++plane) value |= Word{bytes[plane * count + index]} << 8 * plane;
    return value;
  };
  const Word scale = Word{1} << column.shift();  // a shift by a variable is slower
  if (column.coding() == fb::Coding::Plain) {
    for (std::size_t index = 0; index < count; ++index) take(index, joined(index) * scale);
    return;
  }
  Word previous = column.base();
  for (std::size_t index = 0; index < count; ++index) {
    const Word value = joined(index);
    take(index, previous += (value >> 1U ^ (0 - (value & 1U))) * scale);
  }
}

/// Calls `take(index, value)` for each value of a sound column.
template <class Take>
void unpack(const fb::Column& column, std::size_t count, Take take) {
  const std::size_t width = column.planes()->size() / count;
  [&]<std::size_t... kWidths>(std::index_sequence<kWidths...>) {
    ((width == kWidths ? unpack_planes<kWidths>(column, count, take) : void()), ...);
  }
  (std::make_index_sequence<sizeof(Word) + 1>());
}

/// The records of one kind, while they are being laid out.
struct KindState {
  const fb::RecordTable* table = nullptr;
  std::size_t fields = 0;
  std::uint32_t count = 0;
  std::uint32_t first = 0;  // in the list of starts
  std::vector<Word> text_sizes;
  bool is_wanted = false;  // never, if there are none
};
using Kinds = std::array<KindState, 256>;

void count_kinds(std::span<const std::uint8_t> order, Kinds& kinds) {
  // Most records are of two kinds, and with one counter for each, every addition would wait for the last.
  constexpr std::size_t kWays = 8;
  std::array<std::array<std::uint32_t, kWays>, std::tuple_size_v<Kinds>> counts{};
  for (; order.size() >= kWays; order = order.subspan(kWays)) {
#pragma GCC unroll 8
    for (std::size_t way = 0; way < kWays; ++way) ++counts[order[way]][way];
  }
  for (const std::uint8_t kind : order) ++counts[kind][0];
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    for (const std::uint32_t count : counts[kind]) kinds[kind].count += count;
  }
}

bool read_tables(const fb::Events& events, std::uint64_t wanted, Kinds& kinds) {
  count_kinds({events.kinds()->data(), events.kinds()->size()}, kinds);
  std::uint32_t first = 0;
  for (const fb::RecordTable* table : *events.tables()) {
    KindState& kind = kinds[table->kind()];
    if (kind.table != nullptr || kind.count == 0 || table->fields() == nullptr) return false;
    kind.table = table;
    kind.is_wanted = (wanted & schema::bit_of(schema::Kind{table->kind()})) != 0;
    kind.fields = table->fields()->size();
    kind.first = std::exchange(first, first + kind.count);
    if (kind.fields > schema::kMaxFields) return false;
    for (const fb::Column* field : *table->fields()) {
      if (!is_sound(field, kind.count)) return false;
    }
    if (table->text() == nullptr) continue;

    if (!is_sound(table->text_sizes(), kind.count)) return false;
    unpack(*table->text_sizes(), kind.count,
           [&](std::size_t /*index*/, Word size) { kind.text_sizes.push_back(size); });
    std::size_t left = table->text()->size();
    for (const Word size : kind.text_sizes) {
      if (size > left) return false;
      left -= size;
    }
  }
  return first == events.kinds()->size();
}

std::size_t words_of(const KindState& kind) {
  std::size_t words = kind.count * schema::row_words(kind.fields, 0);
  for (const Word size : kind.text_sizes) words += schema::words_for(size);
  return words;
}

/// Writes each wanted row's header and time, and notes where it starts. Returns the last record's time.
Word lay_out(const fb::Events& events, const Kinds& kinds, Word* rows, std::uint32_t* starts) {
  struct Cursor {
    Word header;
    std::uint32_t* start;  // null if the kind is not wanted
    const Word* text_size;
  };
  std::array<Cursor, std::tuple_size_v<Kinds>> cursors{};
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    const KindState& kind = kinds[index];
    if (!kind.is_wanted) continue;
    const schema::Kind name{static_cast<std::uint8_t>(index)};
    cursors[index] = {schema::row_header(name, kind.fields, 0), starts + kind.first,
                      kind.text_sizes.empty() ? nullptr : kind.text_sizes.data()};
  }
  Word last_time = 0;
  const std::uint8_t* order = events.kinds()->data();
  const std::size_t records = events.kinds()->size();
  unpack(*events.ticks(), records,
         [&cursors, &last_time, order, rows, records, at = std::size_t{0}](std::size_t record, Word time) mutable {
           if (record + 1 == records) last_time = time;
           Cursor& cursor = cursors[order[record]];
           if (cursor.start == nullptr) return;
           const Word header =
               cursor.header | (cursor.text_size != nullptr ? schema::row_header({}, 0, *cursor.text_size++) : 0);
           *cursor.start++ = at;
           rows[at] = header;
           rows[at + 1] = time;
           at += schema::Row(&header).size();
         });
  return last_time;
}

void fill(const KindState& kind, const std::uint32_t* starts, Word* rows) {
  for (std::size_t field = 0; field < kind.fields; ++field) {
    unpack(*kind.table->fields()->Get(field), kind.count,
           [starts, out = rows + schema::kRowPrefixWords + field](std::size_t index, Word value) {
             out[starts[index]] = value;
           });
  }
  for (std::size_t i = 0, taken = 0; i < kind.text_sizes.size(); taken += kind.text_sizes[i++]) {
    Word* text = rows + starts[i] + schema::row_words(kind.fields, 0);
    std::fill_n(text, schema::words_for(kind.text_sizes[i]), 0);
    std::memcpy(text, kind.table->text()->data() + taken, kind.text_sizes[i]);
  }
}

}  // namespace

bool ChunkDecoder::decode(std::span<const std::uint8_t> payload, std::size_t records, std::vector<Word>& rows,
                          std::uint64_t kinds) {
  flatbuffers::Verifier verifier(payload.data(), payload.size());
  if (!fb::VerifySizePrefixedEventsBuffer(verifier)) return false;
  const fb::Events& events = *fb::GetSizePrefixedEvents(payload.data());
  if (events.kinds() == nullptr || events.tables() == nullptr || events.kinds()->size() != records || records == 0)
    return false;
  Kinds states;
  if (records > kMaxWords || !read_tables(events, kinds, states) || !is_sound(events.ticks(), records)) return false;

  std::size_t all_words = 0;
  std::size_t words = 0;
  for (const KindState& kind : states) {
    all_words += words_of(kind);
    words += kind.is_wanted ? words_of(kind) : 0;
  }
  if (all_words > kMaxWords) return false;
  rows.resize(words);
  starts_by_kind_.resize(records);

  const Word last_time = lay_out(events, states, rows.data(), starts_by_kind_.data());
  for (const KindState& kind : states) {
    if (kind.is_wanted) fill(kind, starts_by_kind_.data() + kind.first, rows.data());
  }
  if (words != all_words) rows.insert(rows.end(), {schema::row_header({}, 0, 0), last_time});
  return true;
}

}  // namespace layertrace::capture
