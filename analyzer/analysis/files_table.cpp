#include "analyzer/analysis/files_table.h"

namespace layertrace::analysis {
namespace {

using Row = const IoSubject*;
using Columns = std::vector<ColumnOf<Row>>;
using Value = std::function<Cell(const Row&)>;

template <class Member>
Value total(Member Traffic::*member) {
  return [member](Row row) { return row->traffic.*member; };
}

/// The columns of one direction.
struct Direction {
  Value bytes(std::uint64_t Flow::*member) const {
    return [*this, member](Row row) { return of(row).*member; };
  }
  Value calls() const {
    return [*this](Row row) { return null_unless(of(row).calls != 0 || of(row).bytes == 0, of(row).calls); };
  }
  Value time() const {
    return [*this](Row row) {
      return null_unless(of(row).untimed_bytes < of(row).bytes || of(row).bytes == 0, of(row).busy.total());
    };
  }
  Value speed() const {
    return [*this](Row row) { return null_unless(row->is_storage, of(row).bytes_per_second()); };
  }
  Value jumps() const {
    return [*this](Row row) { return null_unless(of(row).placed_calls != 0, of(row).jumps); };
  }
  Value pattern() const {
    return [*this](Row row) { return null_if_empty(of(row).pattern()); };
  }
  Value latency(unsigned percent) const {
    return [*this, percent](Row row) { return of(row).latency.percentile(percent); };
  }
  Value size() const {
    return [*this](Row row) { return of(row).sizes.median(); };
  }
  const Flow& of(Row row) const { return row->traffic.*flow; }

  Flow Traffic::*flow;
};

void add_call_columns(Columns& columns) {
  constexpr Direction kIn{&Traffic::reads};
  constexpr Direction kOut{&Traffic::writes};
  columns.insert(
      columns.end(),
      {{"opens", Unit::kCount, "Opens that succeeded.", total(&Traffic::opens)},
       {"errors", Unit::kCount, "Calls that failed.", total(&Traffic::errors)},
       {"read_calls", Unit::kCount, "Calls that read from it, and asynchronous requests.", kIn.calls()},
       {"read_bytes", Unit::kBytes, "Bytes that they returned.", kIn.bytes(&Flow::bytes)},
       {"stdio_read_bytes", Unit::kBytes, "The part of those that came through a stdio buffer.",
        kIn.bytes(&Flow::stdio_bytes)},
       {"read_ns", Unit::kNanos, "Time in which a process had at least one read in progress.", kIn.time()},
       {"read_bytes_per_s", Unit::kBytesPerSecond,
        "read_bytes over read_ns. Null for pipes and sockets, and where over 1% moved with no time.", kIn.speed()},
       {"read_jumps", Unit::kCount, "Reads that did not begin where the one before ended.", kIn.jumps()},
       {"write_calls", Unit::kCount, "Calls that wrote to it, and asynchronous requests.", kOut.calls()},
       {"write_bytes", Unit::kBytes, "Bytes that they accepted.", kOut.bytes(&Flow::bytes)},
       {"stdio_write_bytes", Unit::kBytes, "The part of those that went through a stdio buffer.",
        kOut.bytes(&Flow::stdio_bytes)},
       {"write_ns", Unit::kNanos, "Time in which a process had at least one write or fflush in progress.", kOut.time()},
       {"write_bytes_per_s", Unit::kBytesPerSecond,
        "write_bytes over write_ns, null as for reads. Unless synced, this is the page cache's speed.", kOut.speed()},
       {"write_jumps", Unit::kCount, "Writes that did not begin where the one before ended.", kOut.jumps()},
       {"syncs", Unit::kCount, "Calls of fsync and its like.", total(&Traffic::syncs)},
       {"sync_ns", Unit::kNanos, "Time in them.", total(&Traffic::sync_time)},
       {"mapped_bytes", Unit::kBytes, "The lengths that mmap was asked for, touched or not.",
        total(&Traffic::mapped_bytes)},
       {"map_ns", Unit::kNanos, "Time in mmap, which is not the time to read the file.", total(&Traffic::map_time)}});
}

void add_pattern_columns(Columns& columns) {
  constexpr Direction kIn{&Traffic::reads};
  constexpr Direction kOut{&Traffic::writes};
  columns.insert(columns.end(),
                 {{"read_p50_ns", Unit::kNanos, "The median time of a read that returned bytes.", kIn.latency(50)},
                  {"read_p95_ns", Unit::kNanos, "The 95th percentile.", kIn.latency(95)},
                  {"read_p99_ns", Unit::kNanos, "The 99th percentile.", kIn.latency(99)},
                  {"read_p50_bytes", Unit::kBytes, "The median size of such a read.", kIn.size()},
                  {"read_pattern", Unit::kText, "sequential, random or mixed.", kIn.pattern()},
                  {"reread_bytes", Unit::kBytes,
                   "Bytes that their process had read before. Null if offsets are unknown or too scattered.",
                   [](Row row) { return null_unless(row->is_storage, row->traffic.reread_bytes()); }},
                  {"direct_read_bytes", Unit::kBytes, "The part of read_bytes that was read with O_DIRECT.",
                   [](Row row) { return null_unless(row->was_placed, row->traffic.reads.direct_bytes); }},
                  {"async_read_bytes", Unit::kBytes, "The part that came through libaio or liburing.",
                   kIn.bytes(&Flow::async_bytes)},
                  {"write_p50_ns", Unit::kNanos, "The median time of a write that accepted bytes.", kOut.latency(50)},
                  {"write_p95_ns", Unit::kNanos, "The 95th percentile.", kOut.latency(95)},
                  {"write_p99_ns", Unit::kNanos, "The 99th percentile.", kOut.latency(99)},
                  {"write_p50_bytes", Unit::kBytes, "The median size of such a write.", kOut.size()},
                  {"write_pattern", Unit::kText, "sequential, random or mixed.", kOut.pattern()}});
}

bool has_load(Row row) { return row->touched_bytes().value_or(0) != 0 && row->traffic.pages.time() > 0; }

void add_storage_columns(Columns& columns) {
  columns.insert(
      columns.end(),
      {{"storage_bytes", Unit::kBytes, "Bytes fetched from the device for it, by calls, page faults and read-ahead.",
        &IoSubject::storage_bytes},
       {"device_class", Unit::kText,
        "nvme, ssd, hdd, network, memory, virtual (the medium is hidden) or pseudo (/proc and its like).",
        &IoSubject::class_name},
       {"storage_is_estimate", Unit::kFlag,
        "Whether over 1% of storage_bytes is shared out from page faults, and not counted in calls.",
        [](Row row) {
          return null_unless(row->storage_bytes().has_value(), row->fetched.estimated > row->fetched.bytes / 100);
        }},
       {"cache", Unit::kText,
        "cold (90% of what was used came from storage), warm (10% at most), partial, or bypassed (O_DIRECT).",
        [](Row row) { return null_if_empty(row->cache()); }},
       {"cached_share", Unit::kShare,
        "Of a mapped file, the part that was in the page cache before. Null where mincore will not say.",
        [](Row row) {
          return null_unless(row->fetched.with_hidden_cache <= row->fetched.watched / 100,
                             ratio(row->fetched.cached, row->fetched.watched - row->fetched.with_hidden_cache));
        }},
       {"touched_bytes", Unit::kBytes,
        "An estimate: mapped bytes that entered the page tables, each once in a process.", &IoSubject::touched_bytes},
       {"load_ns", Unit::kNanos, "The time in which they did; see load_timing.",
        [](Row row) { return null_unless(has_load(row), row->traffic.pages.time()); }},
       {"load_bytes_per_s", Unit::kBytesPerSecond, "The bytes that entered in load_ns, over it.",
        [](Row row) {
          return null_unless(has_load(row),
                             ratio(static_cast<double>(row->traffic.pages.bytes()) * 1e9, row->traffic.pages.time()));
        }},
       {"load_timing", Unit::kText,
        "call: that of MAP_POPULATE or its like. samples: the intervals in which pages came, so the speed is a lower "
        "bound.",
        [](Row row) { return null_unless(has_load(row), row->traffic.pages.is_timed() ? "call" : "samples"); }}});
}

void add_span_columns(Columns& columns) {
  using Span = std::pair<Nanos, Nanos>;
  const auto edge = [](Nanos Span::*which) {
    return [which](Row row) { return row->traffic.loading ? Cell(*row->traffic.loading.*which) : Cell(); };
  };
  columns.push_back({"load_start_ns", Unit::kNanos, "When any process began to read it, or to bring its pages in.",
                     edge(&Span::first)});
  columns.push_back({"load_end_ns", Unit::kNanos, "When the last of that ended.", edge(&Span::second)});
}

Table with_figures(std::string_view name, std::string_view description, const IoSubjects& rows, Columns columns) {
  add_call_columns(columns);
  add_storage_columns(columns);
  add_pattern_columns(columns);
  add_span_columns(columns);
  return make_table<Row>(name, description, rows, columns);
}

ColumnOf<Row> count_of_files() {
  return {"files", Unit::kCount, "Those that were read, written or mapped.", &IoSubject::files};
}

}  // namespace

Table make_files_table(const IoSubjects& files, const Catalog& catalog) {
  constexpr std::array kTypes{"not_opened", "regular",          "directory",    "pipe",
                              "socket",     "character_device", "block_device", "other"};
  const auto of_storage = [](std::string Storage::*member) {
    return [member](Row row) { return row->storage == nullptr ? Cell() : null_if_empty(row->storage->*member); };
  };
  Columns columns{
      {"path", Unit::kText,
       "With links resolved. Null if the chunk that named it is lost, or a request named no descriptor.",
       [](Row row) { return null_if_empty(row->path); }},
      {"opened_as", Unit::kText, "The program's own spelling, where a link gave the file another name.",
       [&](Row row) { return null_if_empty(catalog[catalog[row->file].opened_as]); }},
      {"type", Unit::kText, "regular, directory, pipe, socket, character_device, block_device, other or not_opened.",
       [&](Row row) { return null_unless(row->file != FileId{}, kTypes[index_of(catalog[row->file].type)]); }},
      {"size_bytes", Unit::kBytes, "A regular file's size when it was first seen.",
       [&](Row row) { return null_unless(catalog[row->file].type == FileType::kRegular, catalog[row->file].size); }}};
  add_call_columns(columns);
  add_storage_columns(columns);
  add_pattern_columns(columns);
  columns.push_back({"file_system", Unit::kText, "Its mount's type.", of_storage(&Storage::file_system)});
  columns.push_back({"device", Unit::kText, "The block device that holds the mount.", of_storage(&Storage::device)});
  add_span_columns(columns);
  return make_table<Row>("files",
                         "Each path, summed over processes. All unnamed pipes are one row, and so are all sockets.",
                         files, columns);
}

Table make_file_sets_table(const IoSubjects& sets) {
  return with_figures("file_sets", "Each set of shards, named like model-00001-of-00004.safetensors, as one file.",
                      sets,
                      {{"path", Unit::kText, "As the program opened them, with * for the number.", &IoSubject::path},
                       count_of_files()});
}

Table make_device_classes_table(const IoSubjects& classes) {
  return with_figures("device_classes", "Each class of device, as one file. Those of no known class are one row.",
                      classes, {count_of_files()});
}

}  // namespace layertrace::analysis
