// Captures and spools. Most changes are made to records, some to FlatBuffers and headers, and a few to the raw file.

#include <algorithm>
#include <cstring>
#include <map>

#include "dice.h"
#include "harness.h"
#include "open_capture.h"
#include "schema/spool.h"

namespace layertrace::fuzz {
namespace {

bool is_spool(std::string_view file) {
  return file.starts_with(std::string_view(schema::kSpoolSignature.data(), schema::kSpoolSignature.size()));
}

/// Each kind is as likely as any other, or nearly all changes would be to heap calls.
std::size_t pick_record(const std::vector<Record>& records, Dice& dice) {
  std::map<schema::Kind, std::vector<std::size_t>> by_kind;
  for (std::size_t index = 0; index < records.size(); ++index) by_kind[records[index].kind].push_back(index);
  return dice.among(std::next(by_kind.begin(), static_cast<std::ptrdiff_t>(dice.below(by_kind.size())))->second);
}

void change_field(std::vector<Record>& records, std::size_t at, Dice& dice) {
  const Record chosen = records[at];
  if (chosen.fields.empty()) return;
  const std::size_t field = dice.below(chosen.fields.size());
  const Record& other = dice.among(records);
  const bool borrows = dice.one_in(5) && field < other.fields.size();
  const schema::Word value = borrows ? other.fields[field] : dice.number(chosen.fields[field]);
  // Sums overflow only when many are large.
  const std::size_t end = dice.one_in(3) ? records.size() : at + 1;
  for (Record& record : std::span(records).subspan(at, end - at)) {
    if (record.kind == chosen.kind && field < record.fields.size()) record.fields[field] = value;
  }
}

/// As a program repeats its steps.
void repeat(std::vector<Record>& records, std::size_t at, std::size_t count, Dice& dice) {
  std::vector<Record> run(&records[at], &records[at] + count);
  const schema::Ticks period = run.back().time - run.front().time + dice.below(1000);
  for (std::size_t copies = 1 + dice.below(300 / count + 1); copies > 0; --copies) {
    for (Record& record : std::span(records).subspan(at)) record.time += period;
    records.insert(records.begin() + static_cast<std::ptrdiff_t>(at), run.begin(), run.end());
  }
}

void change_records(std::vector<Record>& records, Dice& dice) {
  const std::size_t at = pick_record(records, dice);
  const std::size_t count = 1 + dice.below(std::min<std::size_t>(records.size() - at, 1U << dice.below(10)));
  const auto first = records.begin() + static_cast<std::ptrdiff_t>(at);
  if (!first->text.empty() && !dice.one_in(3)) {
    first->text = dice.text(first->text);
    return;
  }
  switch (dice.below(12)) {
    case 0:
      if (count < records.size()) records.erase(first, first + static_cast<std::ptrdiff_t>(count));
      return;
    case 1: return repeat(records, at, count, dice);
    case 2: {
      const schema::Ticks shift = dice.number(0);
      for (Record& record : std::span(records).subspan(at)) record.time += shift;
      return;
    }
    case 3: {
      Record& other = dice.among(records);
      std::swap(first->time, other.time);
      return std::swap(*first, other);
    }
    case 4:
      first->kind = static_cast<schema::Kind>(1 + dice.below(255));
      first->fields.resize(dice.below(16), dice.below(4));
      return;
    default: return change_field(records, at, dice);
  }
}

/// Of the words from `first` on. Most of a spool is unused, so words that are zero are mostly passed over.
void change_word(std::span<std::byte> bytes, std::size_t first, Dice& dice) {
  const std::size_t width = dice.one_in(2) ? 4 : 8;
  if (bytes.size() < first + width) return;
  std::uint64_t word = 0;
  std::byte* place = nullptr;
  for (int tries = 0; tries < 20 && word == 0; ++tries) {
    place = &bytes[first + dice.below((bytes.size() - first) / width) * width];
    std::memcpy(&word, place, width);
  }
  word = dice.number(word);
  std::memcpy(place, &word, width);
}

std::string mutate(std::string_view file, Dice& dice) {
  if (is_spool(file)) {
    std::string spool(file);
    for (std::size_t left = 1 + dice.below(6); left > 0; --left)
      change_word(std::as_writable_bytes(std::span(spool)), 8, dice);
    return spool;
  }
  std::vector<OpenChunk> chunks = take_apart(file);
  if (chunks.empty() || dice.one_in(50)) return "";
  OpenChunk& chunk = dice.among(chunks);
  if (dice.one_in(10)) {
    change_word(std::as_writable_bytes(std::span(&chunk.header, 1)), offsetof(schema::ChunkHeader, version), dice);
    return put_together(chunks, false);
  }
  if (dice.one_in(12) || !chunk.decode()) {
    const std::size_t size = chunk.payload.size();
    chunk.payload = Dice::bytes(chunk.payload);
    chunk.payload.resize(size);  // which a FlatBuffer states first
    return put_together(chunks, false);
  }
  for (std::size_t left = dice.changes(); left > 0; --left) change_records(chunk.records, dice);
  chunk.encode();
  if (dice.one_in(20)) {
    OpenChunk copy = chunk;
    copy.header.lane = 1 + dice.below(4);
    chunks.push_back(std::move(copy));
  }
  return put_together(chunks, !dice.one_in(20));
}

/// The second file's streams beside the first's, or its chunks inside one of those.
std::string cross(std::string_view first, std::string_view second, Dice& dice) {
  std::vector<OpenChunk> chunks = take_apart(first);
  if (chunks.empty()) return "";
  const schema::ChunkHeader host = chunks.front().header;
  const bool is_inside = dice.one_in(2);
  for (OpenChunk& chunk : take_apart(second)) {
    chunk.header.stream = is_inside ? host.stream : chunk.header.stream + 1;
    chunk.header.origin_unix_ns = host.origin_unix_ns + (is_inside ? 0 : 1000);
    if (!is_inside || chunk.header.lane != schema::kDefinitionLane) chunks.push_back(std::move(chunk));
  }
  return put_together(chunks, true);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view file = text_of(data, size);
  report_on(is_spool(file) ? "input.ltspool" : "input.ltcap", file);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  Dice dice(seed);
  return hand_over(mutate(text_of(data, size), dice), data, size, most);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second, std::size_t second_size, std::uint8_t* out,
                                                 std::size_t most, unsigned seed) {
  Dice dice(seed);
  if (!dice.one_in(8)) return 0;  // it makes inputs larger, and so slower
  const std::string child = cross(text_of(first, first_size), text_of(second, second_size), dice);
  return child.size() > most ? 0 : child.copy(reinterpret_cast<char*>(out), most);
}

}  // namespace layertrace::fuzz
