// What holds for any capture, tried on seeded random ones: at every length, and with each byte changed in turn.

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "analyzer/capture/archive.h"
#include "analyzer/capture/capture.h"
#include "analyzer/capture/symbol_chunks.h"
#include "analyzer/model/error.h"
#include "schema/encoder.h"

namespace layertrace {
namespace {

using schema::Word;
using Event = std::array<std::uint64_t, 4>;  // time, thread, address, size

struct Sample {
  struct Part {
    std::size_t end;
    std::vector<Event> events;
  };

  explicit Sample(unsigned seed, std::size_t most_events) {
    std::mt19937_64 random(seed);
    add_chunk(0, schema::Process{.pid = 7, .subjects = schema::kHeap});
    Word time = 1;
    for (int left = 6; left > 0; --left) {
      const auto lane = static_cast<std::uint32_t>(1 + random() % 3);
      std::vector<Word> rows;
      std::vector<Event> events(1 + random() % most_events);
      for (Event& event : events) {
        event = {time += 1 + random() % 5000, lane, 16 + random() % (1ULL << 40U), random() % 100'000};
        append(rows, time, schema::HeapAllocate{event[2], event[3]});
      }
      add_chunk(lane, rows, events);
    }
    add_chunk(0, schema::Exit{0});
  }

  /// Those of the chunks that `is_kept` takes, given where each begins and ends.
  template <class IsKept>
  std::vector<Event> events(IsKept is_kept) const {
    std::vector<Event> kept;
    for (std::size_t start = 0; const Part& part : parts) {
      if (is_kept(start, part.end)) kept.insert(kept.end(), part.events.begin(), part.events.end());
      start = part.end;
    }
    return kept;
  }
  std::vector<Event> all_events() const {
    return events([](std::size_t /*start*/, std::size_t /*end*/) { return true; });
  }

  std::string file;
  std::vector<Part> parts;

 private:
  template <class Record>
  static void append(std::vector<Word>& rows, Word time, const Record& record) {
    const std::size_t at = rows.size();
    rows.resize(at + schema::row_words(schema::kFieldCount<Record>, 0));
    schema::write_row(&rows[at], time, record);
  }

  template <class Record>
  void add_chunk(std::uint32_t lane, const Record& record) {
    std::vector<Word> rows;
    append(rows, 0, record);
    add_chunk(lane, rows, {});
  }

  void add_chunk(std::uint32_t lane, const std::vector<Word>& rows, const std::vector<Event>& events) {
    const auto [header, bytes] = encoder_->encode(rows);
    header->lane = lane;
    header->records_before = (records_[lane] += header->records) - header->records;
    header->calls_before = (calls_ += header->calls) - header->calls;
    schema::seal(*header);
    file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    parts.push_back({file.size(), events});
  }

  std::unique_ptr<schema::ChunkEncoder> encoder_ = std::make_unique<schema::ChunkEncoder>();
  std::array<Word, 4> records_{};
  Word calls_ = 0;
};

class AnyCapture : public testing::Test {
 protected:
  struct Reading {
    std::vector<Event> events;
    std::uint64_t lost = 0;
    bool complains = false;
  };

  void TearDown() override { std::filesystem::remove(path); }  // NOLINT(readability-identifier-naming)

  void write(std::string_view bytes) const {
    std::filesystem::remove(path);  // some file systems flush a file that is truncated and written again
    std::ofstream(path, std::ios::binary) << bytes;
  }

  Reading read() const try {
    capture::Capture capture({&path, 1});
    Reading reading;
    EventBus bus;
    bus.on<Allocation>([&](const Allocation& block) {
      reading.events.push_back({static_cast<Word>(block.time), index_of(block.thread), block.address, block.size});
    });
    capture.play(0, Window().to, bus, [](std::uint64_t /*events*/) {});
    reading.lost = capture.processes().front().lost_events;
    reading.complains = capture.diagnostics().has_errors();
    return reading;
  } catch (const Error&) {
    return {.complains = true};
  }

  std::filesystem::path path = fmt::format("{}/layertrace-{}.ltcap", testing::TempDir(), getpid());
};

TEST_F(AnyCapture, GivesBackItsEventsBeforeAndAfterPacking) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const Sample sample(seed, seed % 10 == 0 ? 10'000 : 50);
    write(sample.file);
    ASSERT_EQ(read().events, sample.all_events()) << "seed " << seed;
    const SymbolBundle symbols{{"build-id:00", {{seed, {{"inner", "a.h", seed}, {"outer", "a.c", 2}}}}}};
    capture::write_packed(capture::Capture({&path, 1}).inventory(), symbols, path, [](std::string_view, double) {});
    ASSERT_EQ(read().events, sample.all_events()) << "seed " << seed;
    ASSERT_FALSE(read().complains);
    ASSERT_EQ(capture::Capture({&path, 1}).symbols().at("build-id:00").at(seed).front().line, seed);
  }
}

TEST_F(AnyCapture, CutAnywhereSaysSoAndKeepsEveryWholeChunk) {
  const Sample sample(1, 12);
  for (std::size_t cut = 0; cut < sample.file.size(); ++cut) {
    write(sample.file.substr(0, cut));
    const Reading reading = read();
    ASSERT_TRUE(reading.complains) << "cut at " << cut;
    ASSERT_EQ(reading.events, sample.events([&](std::size_t /*start*/, std::size_t end) { return end <= cut; }))
        << "cut at " << cut;
  }
}

TEST_F(AnyCapture, WithAnyByteFlippedSaysSoAndLosesOnlyThatChunk) {
  const Sample sample(2, 12);
  const std::vector<Event> all = sample.all_events();
  std::mt19937 random(2);
  for (std::size_t at = 0; at < sample.file.size(); ++at) {
    for (const unsigned bits : {0xFFU, 1U << random() % 8}) {
      std::string file = sample.file;
      file[at] = static_cast<char>(file[at] ^ bits);
      write(file);
      const Reading reading = read();
      // zstd has bits that mean nothing, and more than one way to say the same.
      if (bits != 0xFF && !reading.complains && reading.events == all) continue;
      ASSERT_TRUE(reading.complains) << "byte " << at;
      ASSERT_EQ(reading.events, sample.events([&](std::size_t start, std::size_t end) {
        return at < start || at >= end;
      })) << "byte "
          << at;
      ASSERT_EQ(reading.events.size() + reading.lost, all.size()) << "byte " << at;
    }
  }
}

TEST_F(AnyCapture, IsRefusedIfItsSymbolsRepeatALongNameTooOften) {
  const std::vector<SourceLine> lines(400, {std::string(200'000, 'f')});
  const capture::Chunk chunk = capture::make_symbol_chunks({{"build-id:00", {{0, lines}}}}).front();
  std::string file = Sample(3, 5).file;
  file.append(reinterpret_cast<const char*>(&chunk.header), sizeof chunk.header);
  write(file.append(reinterpret_cast<const char*>(chunk.payload.data()), chunk.payload.size()));
  EXPECT_THROW(capture::Capture({&path, 1}), Error);
}

}  // namespace
}  // namespace layertrace
