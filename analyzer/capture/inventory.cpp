#include "analyzer/capture/inventory.h"

#include <algorithm>
#include <set>

#include "analyzer/capture/chunk_scan.h"
#include "analyzer/capture/ring_file.h"
#include "analyzer/capture/spool_tail.h"
#include "analyzer/model/error.h"

namespace layertrace::capture {
namespace {

namespace fs = std::filesystem;

bool has_suffix(const fs::path& path, std::string_view suffix) { return path.native().ends_with(suffix); }

bool is_part_of_stream(const fs::path& path) {
  return has_suffix(path, schema::kStreamSuffix) || has_suffix(path, schema::kSpoolSuffix) ||
         has_suffix(path, schema::kRingSuffix);
}

std::vector<fs::path> list_directory(const fs::path& directory, std::error_code& error) {
  std::vector<fs::path> files;
  for (fs::directory_iterator entry(directory, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

std::string explain_missing_streams(const std::vector<fs::path>& entries) {
  if (entries.empty()) {
    return "the directory is empty. A statically linked or setuid program never loads the shim, and so records nothing";
  }
  for (const fs::path& entry : entries) {
    if (holds_capture(entry) || entry.extension() == ".ltcap") return fmt::format("did you mean {}?", entry.string());
  }
  return fmt::format("the directory has no {} file, and no trace from another profiler", schema::kStreamSuffix);
}

/// Other threads write on after a stream's ending, until the kernel stops them, which it may do between two pages of a
/// write. Each waits for its own chunk, so one that was cut holds no call that returned.
bool was_cut_by_ending(const InputFile& file, const ChunkScan& scan) {
  constexpr std::uint64_t kSmallestPage = 4096;
  if (!scan.cut_short || !has_suffix(file.path(), schema::kStreamSuffix) || file.size() % kSmallestPage != 0)
    return false;
  bool has_ended = false;
  for (const Chunk& chunk : scan.chunks) {
    if (chunk.header.lane != schema::kDefinitionLane) continue;
    has_ended = chunk.may_have(schema::Kind::kExit) ||
                ((has_ended || chunk.may_have(schema::Kind::kExec)) && !chunk.may_have(schema::Kind::kExecFailed));
  }
  return has_ended;
}

class Collector {
 public:
  void add_path(const fs::path& path, bool among_others) {
    if (among_others && has_suffix(path, schema::kSizeCountName)) return;
    const std::size_t found_before = event_sources_;
    first_problem_.clear();
    std::error_code error;
    if (fs::is_directory(path, error)) {
      add_directory(path);
    } else if (is_part_of_stream(path)) {
      const InputFile must_exist(path);
      add_stream(path);
    } else {
      add_file(InputFile(path), false);
      if (first_problem_.ends_with("other format") || first_problem_.ends_with("text"))
        first_problem_ += ". At byte 0 there should be a capture, a Chrome trace's JSON or an Nsight Systems export";
    }
    // A shell's `capture/*` brings the symbols as a path of their own.
    if (event_sources_ > found_before || (among_others && has_suffix(path, schema::kSymbolsSuffix))) return;
    throw Error("{} is not a readable capture: {}", path.string(),
                first_problem_.empty() ? "it holds no events" : first_problem_);
  }

  Inventory finish() {
    for (auto& [id, stream] : streams_) stream.sort();
    for (const auto& [id, tail] : tails_) tail.append_to(streams_[id]);
    Inventory inventory{
        .symbols = std::move(symbols_), .unknown = std::move(unknown_), .problems = std::move(problems_)};
    for (auto& [id, stream] : streams_) {
      if (!stream.lanes.empty()) inventory.streams.push_back(std::move(stream));
    }
    if (inventory.streams.empty()) throw Error("these files hold no events");
    std::ranges::sort(inventory.streams, {}, [](const Stream& stream) { return stream.any_header().origin_unix_ns; });
    return inventory;
  }

 private:
  void add_directory(const fs::path& directory) {
    std::error_code error;
    const std::vector<fs::path> entries = list_directory(directory, error);
    if (error) throw Error("cannot read {}: {}", directory.string(), error.message());
    std::set<fs::path> stems;
    for (const fs::path& entry : entries) {
      if (entry.filename().native().starts_with("._")) continue;  // what macOS adds to a copy
      if (has_suffix(entry, schema::kSymbolsSuffix)) {
        if (const auto file = open_if_present(entry)) add_file(*file, false);
      } else if (is_part_of_stream(entry)) {
        if (stems.insert(entry.stem()).second) add_stream(entry);
      }
    }
    if (stems.empty()) first_problem_ = explain_missing_streams(entries);
  }

  /// A stream's spool, ring and file, given any. In that order, each has the definitions that the one before it uses.
  void add_stream(fs::path path) {
    bool has_tail = false;
    if (const auto spool = open_if_present(path.replace_extension(schema::kSpoolSuffix))) has_tail = add_spool(*spool);
    if (const auto ring = open_if_present(path.replace_extension(schema::kRingSuffix))) {
      for (Chunk& chunk : read_ring(*ring, has_tail)) add_chunk(*ring, std::move(chunk));
    }
    if (const auto file = open_if_present(path.replace_extension(schema::kStreamSuffix))) add_file(*file, has_tail);
  }

  bool add_spool(const InputFile& file) {
    std::optional<SpoolTail> tail = SpoolTail::read(file);
    if (!tail || tail->damaged())
      report("damaged", file, "it is damaged, so some of the process's last events are missing");
    if (!tail) return false;
    ++event_sources_;
    streams_[tail->stream_id()].file_name = file.path().string();
    tails_.emplace(tail->stream_id(), std::move(*tail));
    return true;
  }

  /// With `has_tail`, a cut at the end loses nothing: the spool still holds the chunk that was being written.
  void add_file(const InputFile& file, bool has_tail) {
    ChunkScan scan = scan_chunks(file);
    if (scan.chunks.empty()) {
      if (!has_tail || scan.damaged_bytes != 0) {
        const bool was_starved = file.size() == 0 && is_part_of_stream(file.path());
        report("unreadable", file,
               explain_foreign(file) +
                   (was_starved ? ", as when its process was killed at its start, or its disk or quota was full" : ""));
      }
      return;
    }
    const schema::ChunkHeader first = scan.chunks.front().header;
    const bool lacks_chunks = first.type == schema::ChunkType::kManifest && scan.chunks.size() <= first.records;
    if (scan.damaged_bytes != 0) {
      report(
          "damaged", file,
          fmt::format("{} bytes from offset {} are damaged, and were skipped", scan.damaged_bytes, scan.first_damage));
    }
    if (!has_tail && was_cut_by_ending(file, scan)) {
      problems_.push_back({Severity::kInfo, std::string(kCutByEnding),
                           fmt::format("{}: its process ended, most likely while another thread was writing. Calls "
                                       "that had not returned by then are left out.",
                                       file.path().string())});
    } else if ((scan.cut_short && !has_tail) || (lacks_chunks && scan.damaged_bytes == 0)) {
      report("truncated", file, fmt::format("it is truncated after {} bytes", file.size()));
    }
    for (Chunk& chunk : scan.chunks) add_chunk(file, std::move(chunk));
  }

  void add_chunk(const InputFile& file, Chunk chunk) {
    if (chunk.header.type == schema::ChunkType::kSymbols) {
      symbols_.push_back(std::move(chunk));
    } else if (chunk.header.type == schema::ChunkType::kProblem) {
      problems_.push_back(read_problem_chunk(chunk));
    } else if (chunk.header.type == schema::ChunkType::kEvents) {
      ++event_sources_;
      Stream& stream = streams_[chunk.header.stream];
      if (stream.lanes.empty()) stream.file_name = file.path().string();
      stream.lanes[chunk.header.lane].push_back(std::move(chunk));
    } else if (chunk.header.type != schema::ChunkType::kManifest) {
      unknown_.push_back(std::move(chunk));
    }
  }

  std::unique_ptr<InputFile> open_if_present(const fs::path& path) {
    if (std::error_code unknown; !fs::exists(path, unknown) && !unknown) return nullptr;
    try {
      return std::make_unique<InputFile>(path);
    } catch (const Error& error) {
      if (first_problem_.empty()) first_problem_ = error.what();
      problems_.push_back({Severity::kError, "unreadable", fmt::format("A file was left out: {}.", error.what())});
      return nullptr;
    }
  }

  void report(const std::string& code, const InputFile& file, const std::string& problem) {
    const bool is_part = is_part_of_stream(file.path());
    if (first_problem_.empty())
      first_problem_ = is_part ? fmt::format("{}: {}", file.path().filename().string(), problem) : problem;
    problems_.push_back({Severity::kError, code, fmt::format("{}: {}.", file.path().string(), problem)});
  }

  std::vector<Diagnostic> problems_;
  std::map<std::uint64_t, Stream> streams_;
  std::map<std::uint64_t, SpoolTail> tails_;
  std::vector<Chunk> symbols_;
  std::vector<Chunk> unknown_;
  std::size_t event_sources_ = 0;
  std::string first_problem_;
};

}  // namespace

Inventory take_inventory(std::span<const fs::path> paths) {
  Collector collector;
  for (const fs::path& path : paths) collector.add_path(path, paths.size() > 1);
  return collector.finish();
}

bool holds_capture(const fs::path& directory) {
  std::error_code error;
  return std::ranges::any_of(list_directory(directory, error),
                             [](const fs::path& file) { return has_suffix(file, schema::kStreamSuffix); });
}

}  // namespace layertrace::capture
