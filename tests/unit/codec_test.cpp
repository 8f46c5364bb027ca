#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>

#include "analyzer/capture/decoder.h"
#include "analyzer/capture/stream_clock.h"
#include "schema/encoder.h"
#include "schema/row.h"

namespace layertrace {
namespace {

using schema::ChunkEncoder;
using schema::Word;

/// Rows of `kinds` made-up kinds, whose columns are constant, rising, aligned or random.
std::vector<Word> random_rows(std::mt19937_64& random, std::size_t kinds, std::size_t most_words) {
  std::vector<Word> rows;
  for (Word time = random() >> 8U;; time += random() % 1000) {
    const std::size_t kind = 1 + random() % kinds;
    const std::size_t fields = kind * 7 % (schema::kMaxFields + 1);
    const std::size_t text = kind % 3 == 0 ? random() % 20 : 0;
    if (!rows.empty() && rows.size() + schema::row_words(fields, text) > most_words) return rows;
    rows.insert(rows.end(), {schema::row_header(static_cast<schema::Kind>(kind), fields, text), time});
    for (std::size_t field = 0; field < fields; ++field) {
      const std::array<Word, 6> choices{
          0, ~Word{0}, time, random() % 4096 << 4U, random(), 0x7F0000000000 - random() % 512 * 64};
      rows.push_back(choices[(kind + field) % choices.size()]);
    }
    std::vector<Word> words(schema::words_for(text));
    std::generate_n(reinterpret_cast<unsigned char*>(words.data()), text, std::ref(random));
    rows.insert(rows.end(), words.begin(), words.end());
  }
}

capture::Chunk encode(const std::vector<Word>& rows) {
  const auto encoder = std::make_unique<ChunkEncoder>();
  const ChunkEncoder::Chunk encoded = encoder->encode(rows);
  if (encoded.header == nullptr) throw std::runtime_error("the encoder failed");
  return {.header = *encoded.header,
          .payload = {encoded.bytes.begin() + sizeof(schema::ChunkHeader), encoded.bytes.end()}};
}

std::optional<std::vector<Word>> decode(const capture::Chunk& chunk) {
  capture::PayloadReader reader;
  const auto payload = reader.unpacked(chunk);
  std::vector<Word> rows;
  return payload && capture::ChunkDecoder().decode(*payload, chunk.header.records, rows) ? std::optional(rows)
                                                                                         : std::nullopt;
}

TEST(Codec, GivesBackAnyRows) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    const std::size_t words = seed % 8 == 0 ? ChunkEncoder::kMaxWords : random() % 500;
    const std::vector<Word> rows = random_rows(random, 1 + random() % 255, words);
    ASSERT_EQ(decode(encode(rows)), rows) << "seed " << seed;
  }
}

TEST(Codec, GivesJustTheKindsThatAreWantedAndThenTheTimeOfTheEnd) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937_64 random(seed);
    const std::vector<Word> rows = random_rows(random, 1 + random() % 100, 2000);
    const std::uint64_t kinds = random();
    std::vector<Word> wanted;
    Word end = 0;
    std::size_t at = 0;
    schema::for_each_row(rows, [&](schema::Row row) {
      if ((schema::bit_of(row.kind()) & kinds) != 0) std::copy_n(&rows[at], row.size(), std::back_inserter(wanted));
      at += row.size();
      end = row.time();
    });
    if (wanted.size() != rows.size()) wanted.insert(wanted.end(), {0, end});

    const capture::Chunk chunk = encode(rows);
    capture::PayloadReader reader;
    std::vector<Word> found;
    ASSERT_TRUE(capture::ChunkDecoder().decode(reader.unpacked(chunk).value(), chunk.header.records, found, kinds));
    ASSERT_EQ(found, wanted) << "seed " << seed;
  }
}

TEST(Codec, NeverGivesOtherRowsForAFlippedBit) {
  std::mt19937_64 random(1);
  const std::vector<Word> rows = random_rows(random, 4, 300);
  capture::Chunk chunk = encode(rows);
  for (std::byte& byte : chunk.payload) {
    const auto bit = static_cast<std::byte>(1U << random() % 8);
    byte ^= bit;
    ASSERT_EQ(decode(chunk).value_or(rows), rows);
    byte ^= bit;
  }
}

TEST(Codec, GivesWholeRowsOrNoneForAForgedPayload) {
  std::mt19937_64 random(2);
  const capture::Chunk chunk = encode(random_rows(random, 6, 400));
  capture::PayloadReader reader;
  const auto original = reader.unpacked(chunk).value();
  int refused = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    std::vector<std::uint8_t> payload(original.begin(), original.end());
    for (int change = 0; change < 3; ++change) payload[random() % payload.size()] = random();
    std::vector<Word> rows;
    if (!capture::ChunkDecoder().decode(payload, chunk.header.records, rows)) {
      ++refused;
      continue;
    }
    std::size_t words = 0;
    schema::for_each_row(rows, [&](schema::Row row) { words += row.size(); });
    ASSERT_EQ(words, rows.size());
  }
  EXPECT_GT(refused, 1000);
}

TEST(Row, ToleratesOlderAndNewerWriters) {
  const std::array<Word, 4> older{schema::row_header(schema::Kind::kHeapAllocate, 2, 0), 0, 0x1000, 24};
  EXPECT_EQ(schema::Row(older.data()).as<schema::HeapAllocate>().size, 24);
  EXPECT_EQ(schema::Row(older.data()).as<schema::HeapAllocate>().stack, schema::FrameId{});
  const std::array<Word, 4> newer{schema::row_header(schema::Kind::kHeapFree, 2, 0), 0, 0x1000, 99};
  EXPECT_EQ(schema::Row(newer.data()).as<schema::HeapFree>().address, 0x1000);
}

TEST(StreamClock, FollowsAChangeOfRateAndIgnoresJitter) {
  constexpr Word kSecond = 1'000'000'000;
  capture::Stream stream;
  for (const schema::ClockReading reading :
       {schema::ClockReading{2000, 1100}, {2 * kSecond, kSecond}, {6 * kSecond, 2 * kSecond}}) {
    stream.lanes[1].push_back({.header = {.clock = reading}});
  }
  capture::StreamClock clock(stream, 500);
  EXPECT_EQ(clock.time(2000), 1500);
  EXPECT_EQ(clock.time(4 * kSecond), 1'500'000'500);
  EXPECT_EQ(clock.duration(400), 100);
  EXPECT_EQ(clock.time(10 * kSecond), 3'000'000'500);
}

}  // namespace
}  // namespace layertrace
