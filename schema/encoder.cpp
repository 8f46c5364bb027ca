#include "schema/encoder.h"

#include <events_generated.h>
#define ZSTD_STATIC_LINKING_ONLY
#define ZSTD_DISABLE_DEPRECATE_WARNINGS
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "schema/row.h"

namespace layertrace::schema {
namespace {

constexpr std::size_t kKinds = 256;
constexpr std::size_t kWordsAhead = 256;

/// Hands FlatBuffers the one buffer that it is allowed.
class FixedBuffer final : public flatbuffers::Allocator {
 public:
  explicit FixedBuffer(std::uint8_t* memory) : memory_(memory) {}
  std::uint8_t* allocate(std::size_t /*size*/) override { return memory_; }
  void deallocate(std::uint8_t* /*memory*/, std::size_t /*size*/) override {}

 private:
  std::uint8_t* memory_;
};

Word zigzag(Word difference) { return difference << 1U ^ (0 - (difference >> 63U)); }

/// Values from a small set, such as sizes and stacks, repeat better than their differences do, so deltas must win by
/// a clear margin.
template <class Read>
bool deltas_are_smaller(std::size_t count, Read read) {
  constexpr std::size_t kSample = 48;
  constexpr int kMarginBits = 4;
  std::int64_t saved = 0;
  for (std::size_t i = 1; i < std::min(count, kSample); ++i)
    saved += std::countl_zero(zigzag(read(i) - read(i - 1))) - std::countl_zero(read(i)) - kMarginBits;
  return saved > 0;
}

using Bytes [[gnu::vector_size(16)]] = std::uint8_t;

/// The planes of 16 values that are each `kVectors` bytes long.
template <std::size_t kVectors>
[[gnu::always_inline]] inline void transpose(std::array<Bytes, kVectors>& bytes) {
  // Interleaving the two halves turns each byte's position by one bit, so four rounds swap value and plane.
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    const std::array<Bytes, kVectors> before = bytes;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kVectors / 2; ++i) {
      const Bytes low = before[i];
      const Bytes high = before[i + kVectors / 2];
      bytes[2 * i] = __builtin_shufflevector(low, high, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      bytes[2 * i + 1] =
          __builtin_shufflevector(low, high, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
  }
}

/// Writes the lowest byte of every shifted value, then every second byte, and so on up to `width`.
template <std::size_t kMostWidth>
void split_into_planes(std::span<const Word> values, int shift, std::size_t width, std::uint8_t* out) {
  using Words [[gnu::vector_size(16)]] = Word;
  using Halves [[gnu::vector_size(16)]] = float;  // the one type that SSE2 picks from two vectors at once
  const auto pair_at = [&](std::size_t at) { return Words{values[at], values[at + 1]} >> shift; };
  std::size_t at = 0;
  for (; at + sizeof(Bytes) <= values.size(); at += sizeof(Bytes)) {
    std::array<Bytes, kMostWidth> bytes;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kMostWidth; ++i) {
      if constexpr (kMostWidth == sizeof(Word)) {
        bytes[i] = std::bit_cast<Bytes>(pair_at(at + 2 * i));
      } else {
        bytes[i] = std::bit_cast<Bytes>(__builtin_shufflevector(
            std::bit_cast<Halves>(pair_at(at + 4 * i)), std::bit_cast<Halves>(pair_at(at + 4 * i + 2)), 0, 2, 4, 6));
      }
    }
    transpose(bytes);
#pragma GCC unroll 8
    for (std::size_t plane = 0; plane < kMostWidth; ++plane) {
      if (plane < width) std::memcpy(out + plane * values.size() + at, &bytes[plane], sizeof(Bytes));
    }
  }
  for (; at < values.size(); ++at) {
    for (std::size_t plane = 0; plane < width; ++plane)
      out[plane * values.size() + at] = static_cast<std::uint8_t>(values[at] >> shift >> 8 * plane);
  }
}

}  // namespace

class ChunkEncoder::Builder {
 public:
  Builder(ChunkEncoder& memory, std::span<const Word> rows)
      : memory_(memory), rows_(rows), buffer_(memory.payload_.data()), builder_(kPayloadBytes, &buffer_) {}

  /// Empty unless all the rows are sound.
  std::span<const std::uint8_t> build(ChunkHeader& header) {
    if (!index_rows(header)) return {};
    const auto all = std::span(memory_.starts_).first(header.records);

    std::array<flatbuffers::Offset<fb::RecordTable>, kKinds> tables;
    std::size_t table_count = 0;
    for (std::size_t kind = 0, first = 0; kind < kKinds; first += counts_[kind++]) {
      if (counts_[kind] != 0)
        tables[table_count++] = table(std::span(memory_.starts_by_kind_).subspan(first, counts_[kind]));
    }
    const auto table_vector = builder_.CreateVector(tables.data(), table_count);
    const auto ticks = column(all, [](Row row) { return row.time(); });
    const auto kinds = builder_.CreateVector(memory_.kinds_.data(), all.size());

    builder_.FinishSizePrefixed(fb::CreateEvents(builder_, kinds, ticks, table_vector), fb::EventsIdentifier());
    return {builder_.GetBufferPointer(), builder_.GetSize()};
  }

  /// Where the statistics of the bytes change, as ascending distances from the payload's end.
  std::span<const std::uint32_t> cuts() const { return std::span(cuts_).first(cut_count_); }

 private:
  using Starts = std::span<const std::uint16_t>;

  Row row_at(std::size_t start) const { return Row(&rows_[start]); }

  bool index_rows(ChunkHeader& header) {
    std::size_t count = 0;
    const std::size_t sound = sound_words(rows_, [&, rows = rows_.data()](std::size_t at, Kind kind) {
      // A slow program has pushed most of the block out of the caches by now.
      __builtin_prefetch(rows + at + kWordsAhead);
      if (Row(rows + at).text_size() != 0) [[unlikely]] {
        text_bytes_[static_cast<std::size_t>(kind)] += Row(rows + at).text_size();
      }
      memory_.starts_[count] = static_cast<std::uint16_t>(at);
      memory_.kinds_[count++] = static_cast<std::uint8_t>(kind);
      ++counts_[static_cast<std::size_t>(kind)];
    });
    if (sound != rows_.size()) return false;
    std::array<std::uint16_t, kKinds> next;
    for (std::size_t kind = 0, first = 0; kind < kKinds; first += counts_[kind++]) {
      next[kind] = static_cast<std::uint16_t>(first);
      if (counts_[kind] != 0) header.kinds |= bit_of(static_cast<Kind>(kind));
      if (is_call(static_cast<Kind>(kind))) header.calls += counts_[kind];
    }
    for (std::size_t i = 0; i < count; ++i) memory_.starts_by_kind_[next[memory_.kinds_[i]]++] = memory_.starts_[i];
    header.records = static_cast<std::uint32_t>(count);
    header.first_time = row_at(0).time();
    header.last_time = row_at(memory_.starts_[count - 1]).time();
    return true;
  }

  flatbuffers::Offset<fb::RecordTable> table(Starts starts) {
    const Row first = row_at(starts[0]);
    std::array<flatbuffers::Offset<fb::Column>, kMaxFields> fields;
    for (std::size_t index = 0; index < first.field_count(); ++index) {
      fields[index] = column(starts, [index](Row row) { return row.field(index); });
    }
    const auto field_vector = builder_.CreateVector(fields.data(), first.field_count());

    const std::size_t text_bytes = text_bytes_[static_cast<std::size_t>(first.kind())];
    flatbuffers::Offset<fb::Column> text_sizes;
    flatbuffers::Offset<flatbuffers::Vector<std::uint8_t>> text;
    if (text_bytes != 0) {
      text_sizes = column(starts, [](Row row) { return row.text_size(); });
      std::uint8_t* out = nullptr;
      text = builder_.CreateUninitializedVector(text_bytes, &out);
      for (const std::uint16_t start : starts) out = std::ranges::copy(row_at(start).text(), out).out;
    }
    return fb::CreateRecordTable(builder_, static_cast<std::uint8_t>(first.kind()), field_vector, text_sizes, text);
  }

  template <class Read>
  flatbuffers::Offset<fb::Column> column(Starts starts, Read read) {
    const auto value_at = [starts, read, rows = rows_.data()](std::size_t i) { return read(Row(rows + starts[i])); };
    const auto values = std::span(memory_.values_).first(starts.size());
    const std::size_t count = values.size();
    const bool delta = deltas_are_smaller(count, value_at);
    const Word base = delta ? value_at(0) : 0;
    Word signed_bits = 0;
    Word bits = 0;
    if (delta) {
      Word previous = base;
#pragma GCC unroll 4
      for (std::size_t i = 0; i < count; ++i) {
        const Word value = value_at(i);
        const Word difference = value - std::exchange(previous, value);
        signed_bits |= difference;
        bits |= values[i] = zigzag(difference);
      }
    } else {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < count; ++i) signed_bits = bits |= values[i] = value_at(i);
    }
    // Dropping zeros from the low end of a difference and then zigzagging is the same as shifting its zigzag.
    const int shift = bits == 0 ? 0 : std::countr_zero(signed_bits);

    const std::size_t width = (std::bit_width(bits >> shift) + 7) / 8;
    std::uint8_t* out = nullptr;
    const auto planes = builder_.CreateUninitializedVector(width * values.size(), &out);
    if (width != 0) (width <= 4 ? split_into_planes<4> : split_into_planes<8>)(values, shift, width, out);
    for (std::size_t plane = width; plane-- > 0;) cut(planes.o - sizeof(std::uint32_t) - plane * values.size());
    return fb::CreateColumn(builder_, delta ? fb::Coding::Delta : fb::Coding::Plain, shift, base, planes);
  }

  void cut(std::size_t distance) {
    // A shorter stretch does not repay an entropy table of its own.
    constexpr std::size_t kShortest = 2048;
    const std::size_t previous = cut_count_ == 0 ? 0 : cuts_[cut_count_ - 1];
    if (distance - previous >= kShortest && cut_count_ < cuts_.size()) cuts_[cut_count_++] = distance;
  }

  ChunkEncoder& memory_;
  std::span<const Word> rows_;
  FixedBuffer buffer_;
  flatbuffers::FlatBufferBuilder builder_;
  std::array<std::uint16_t, kKinds> counts_{};
  std::array<std::uint32_t, kKinds> text_bytes_{};
  std::array<std::uint32_t, 64> cuts_{};
  std::size_t cut_count_ = 0;
};

ChunkEncoder::Chunk ChunkEncoder::encode(std::span<const Word> rows) {
  if (rows.empty() || rows.size() > kMaxWords) return {};
  auto* header = new (output_.data()) ChunkHeader;
  Builder builder(*this, rows);
  const auto payload = builder.build(*header);
  const std::size_t packed = payload.empty() ? 0 : compress(payload, builder.cuts());
  if (packed == 0) return {};
  header->unpacked_bytes = static_cast<std::uint32_t>(payload.size());
  header->packed_bytes = static_cast<std::uint32_t>(packed);
  return {header, std::span(output_).first(sizeof(ChunkHeader) + packed)};
}

/// Ends a zstd block at each cut, which gives each plane an entropy table of its own. Returns zero on failure.
std::size_t ChunkEncoder::compress(std::span<const std::uint8_t> payload, std::span<const std::uint32_t> cuts) {
  // Only once: it asks the processor for its features, which in a virtual machine is a trap.
  if (compressor_ == nullptr) compressor_ = ZSTD_initStaticCCtx(compressor_memory_.data(), compressor_memory_.size());
  auto* context = static_cast<ZSTD_CCtx*>(compressor_);
  if (context == nullptr) return 0;
  // The streaming interface would copy the payload first.
  const ZSTD_parameters parameters{.cParams = {.windowLog = 16,
                                               .chainLog = 6,
                                               .hashLog = 10,
                                               .searchLog = 1,
                                               .minMatch = 7,
                                               .targetLength = 0,
                                               .strategy = ZSTD_fast},
                                   .fParams = {.contentSizeFlag = 1, .checksumFlag = 1}};
  if (ZSTD_isError(ZSTD_compressBegin_advanced(context, nullptr, 0, parameters, payload.size())) != 0) return 0;

  std::size_t packed = 0;
  const auto add_block = [&](auto compress_block, std::size_t bytes_left) {
    const std::size_t size = compress_block(context, output_.data() + sizeof(ChunkHeader) + packed,
                                            kPayloadBytes - packed, payload.data(), payload.size() - bytes_left);
    payload = payload.last(bytes_left);
    packed += size;
    return ZSTD_isError(size) == 0;
  };
  for (std::size_t index = cuts.size(); index-- > 0;) {
    if (!add_block(ZSTD_compressContinue, cuts[index])) return 0;
  }
  return add_block(ZSTD_compressEnd, 0) ? packed : 0;
}

}  // namespace layertrace::schema
