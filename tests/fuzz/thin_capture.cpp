// thin_capture IN OUT: keeps the first few records of each kind in each lane. A fuzzer's speed follows its seeds' size.

#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "open_capture.h"

namespace {

using layertrace::schema::Kind;

std::size_t most_of(Kind kind) {
  if (kind == Kind::kString || kind == Kind::kEngineProfile) return SIZE_MAX;
  return kind == Kind::kHeapAllocate || kind == Kind::kHeapFree ? 60 : 150;
}

/// With no build id it matches no file here, and unpacking the C library's DWARF would take most of each run.
void disguise_system_module(layertrace::fuzz::Record& record, std::set<std::uint64_t>& system_paths) {
  if (record.kind == Kind::kString && (record.text.starts_with("/usr/") || record.text.starts_with("/lib")))
    system_paths.insert(record.fields.at(0));
  if (record.kind == Kind::kModule && system_paths.contains(record.fields.at(1))) record.fields.at(2) = 0;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace layertrace::fuzz;
  if (argc != 3) return 2;
  std::ifstream in(argv[1], std::ios::binary);
  std::vector<OpenChunk> kept;
  std::map<std::pair<std::uint32_t, Kind>, std::size_t> counts;
  std::set<std::uint64_t> system_paths;
  for (OpenChunk& chunk : take_apart(std::string(std::istreambuf_iterator<char>(in), {}))) {
    if (chunk.decode()) {
      std::erase_if(chunk.records, [&](const Record& record) {
        return ++counts[{chunk.header.lane, record.kind}] > most_of(record.kind);
      });
      if (chunk.records.empty()) continue;
      for (Record& record : chunk.records) disguise_system_module(record, system_paths);
      chunk.encode();
    }
    kept.push_back(std::move(chunk));
  }
  std::ofstream out(argv[2], std::ios::binary);
  return (out << put_together(kept, true)).flush() ? 0 : 1;
}
