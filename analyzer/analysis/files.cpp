#include <algorithm>
#include <map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/busy_time.h"

namespace layertrace::analysis {
namespace {

/// One direction of one file.
struct Flow {
  /// Null where a noticeable part of the bytes moved outside any timed call.
  Cell bytes_per_second() const {
    if (busy <= 0 || bytes == 0 || untimed_bytes > bytes / 100) return {};
    return static_cast<double>(bytes - untimed_bytes) * 1e9 / static_cast<double>(busy);
  }

  /// Null if bytes moved and no call was seen to move them.
  Cell of_calls(Cell figure) const { return null_unless(calls != 0 || bytes == 0, std::move(figure)); }

  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t stdio_bytes = 0;
  std::uint64_t untimed_bytes = 0;
  Nanos busy = 0;
  std::optional<std::uint64_t> jumps;
};

struct Totals {
  Flow reads;
  Flow writes;
  std::uint64_t opens = 0;
  std::uint64_t errors = 0;
  std::uint64_t syncs = 0;
  Nanos sync_time = 0;
  std::uint64_t mapped_bytes = 0;
  Nanos map_time = 0;
};

/// What a Flow needs only while one process is played.
struct FlowState {
  derive::BusyTime busy;
  std::optional<std::int64_t> next_offset;
};

class FileAnalysis final : public Analysis {
 public:
  explicit FileAnalysis(const Context& context) : context_(context) {
    context.bus.on(this, &FileAnalysis::on_access);
    context.bus.on<ProcessEnded>([this](const ProcessEnded& /*event*/) { states_.clear(); });
  }

  void finish(Output& output) override {
    std::vector<Row> rows(totals_.begin(), totals_.end());
    std::ranges::stable_sort(rows, std::greater(), [&](const Row& row) {
      const Totals& totals = row.second;
      return std::pair(is_storage(row), totals.reads.bytes + totals.writes.bytes + totals.mapped_bytes);
    });
    output.tables.push_back(table(rows));

    const auto any = [&](auto figure) {
      return std::ranges::any_of(rows, [&](const Row& row) { return is_storage(row) && figure(row.second) != 0; });
    };
    if (output.recorded(&Recorded::files)) {
      output.diagnostics.add(Severity::kInfo, "uncounted_io",
                             "IO: the loader's and libc's own reads, asynchronous IO, and getc, putc or scanf on a "
                             "stream that is not from fopen.");
    }
    if (any([](const Totals& totals) { return totals.mapped_bytes; })) {
      output.diagnostics.add(
          Severity::kInfo, "mapped_reads",
          "Mapped files: page faults read them, so how much was read, and how fast, is not recorded.");
    }
    if (any([](const Totals& totals) { return totals.reads.stdio_bytes; })) {
      output.diagnostics.add(Severity::kInfo, "stdio_logical",
                             "stdio: its bytes and speeds are the program's, through a buffer, and not the device's.");
    }
  }

 private:
  using Row = std::pair<FileId, Totals>;

  void on_access(const FileAccess& access) {
    // A descriptor of no known file was never open, or is being closed without having been used.
    if (!context_.covers(access.time) || (access.file == FileId{} && access.bytes == 0)) return;
    Totals& totals = totals_[access.file];
    totals.errors += access.failed ? 1 : 0;
    switch (access.action) {
      case FileAction::kOpen: totals.opens += access.failed ? 0 : 1; break;
      case FileAction::kRead: add(totals.reads, states_[{access.file, false}], access); break;
      case FileAction::kWrite:
      case FileAction::kFlush: add(totals.writes, states_[{access.file, true}], access); break;
      case FileAction::kSync:
        ++totals.syncs;
        totals.sync_time += access.duration.value_or(0);
        break;
      case FileAction::kMap:
        totals.mapped_bytes += access.bytes;
        totals.map_time += access.duration.value_or(0);
        break;
      case FileAction::kClose:
      case FileAction::kDuplicate: break;
    }
  }

  static void add(Flow& flow, FlowState& state, const FileAccess& access) {
    flow.bytes += access.bytes;
    flow.stdio_bytes += access.through_stdio ? access.bytes : 0;
    if (!access.duration) {
      flow.untimed_bytes += access.bytes;
      return;
    }
    flow.calls += access.action == FileAction::kFlush ? 0 : 1;
    flow.busy -= state.busy.total();
    state.busy.add(access.time - *access.duration, access.time);
    flow.busy += state.busy.total();
    if (!access.offset || access.bytes == 0) return;
    flow.jumps = flow.jumps.value_or(0) + (state.next_offset.value_or(*access.offset) != *access.offset ? 1 : 0);
    state.next_offset = *access.offset + access.bytes;
  }

  const File& file_of(const Row& row) const { return context_.catalog[row.first]; }
  bool is_storage(const Row& row) const {
    return file_of(row).type == FileType::kRegular || file_of(row).type == FileType::kBlockDevice;
  }

  Table table(const std::vector<Row>& rows) const {
    constexpr std::array kTypes{"not_opened", "regular",          "directory",    "pipe",
                                "socket",     "character_device", "block_device", "other"};
    const auto total = [](auto Totals::*member) { return [member](const Row& row) { return row.second.*member; }; };
    const auto read = [](auto Flow::*member) { return [member](const Row& row) { return row.second.reads.*member; }; };
    const auto written = [](auto Flow::*member) {
      return [member](const Row& row) { return row.second.writes.*member; };
    };
    const auto speed = [&](Flow Totals::*flow) {
      return
          [this, flow](const Row& row) { return null_unless(is_storage(row), (row.second.*flow).bytes_per_second()); };
    };
    return make_table<Row>(
        "files", "Each path, summed over processes. All unnamed pipes are one row, and so are all sockets.", rows,
        {{"path", Unit::kText, "With links resolved. Null if the chunk that named it is lost.",
          [&](const Row& row) { return null_if_empty(context_.catalog[file_of(row).path]); }},
         {"opened_as", Unit::kText, "The program's own spelling, where a link gave the file another name.",
          [&](const Row& row) { return null_if_empty(context_.catalog[file_of(row).opened_as]); }},
         {"type", Unit::kText, "regular, directory, pipe, socket, character_device, block_device, other or not_opened.",
          [&](const Row& row) { return null_unless(row.first != FileId{}, kTypes[index_of(file_of(row).type)]); }},
         {"size_bytes", Unit::kBytes, "A regular file's size when it was first seen.",
          [&](const Row& row) { return null_unless(file_of(row).type == FileType::kRegular, file_of(row).size); }},
         {"opens", Unit::kCount, "Opens that succeeded.", total(&Totals::opens)},
         {"errors", Unit::kCount, "Calls that failed.", total(&Totals::errors)},
         {"read_calls", Unit::kCount, "Calls that read from it.",
          [](const Row& row) { return row.second.reads.of_calls(row.second.reads.calls); }},
         {"read_bytes", Unit::kBytes, "Bytes that calls returned.", read(&Flow::bytes)},
         {"stdio_read_bytes", Unit::kBytes, "The part of those that came through a stdio buffer.",
          read(&Flow::stdio_bytes)},
         {"read_ns", Unit::kNanos, "Time in which a process had at least one read in progress.",
          [](const Row& row) { return row.second.reads.of_calls(row.second.reads.busy); }},
         {"read_bytes_per_s", Unit::kBytesPerSecond,
          "read_bytes over read_ns. Null for pipes and sockets, and where getc or scanf moved over 1%.",
          speed(&Totals::reads)},
         {"read_jumps", Unit::kCount, "Reads that did not begin where the one before ended.", read(&Flow::jumps)},
         {"write_calls", Unit::kCount, "Calls that wrote to it.",
          [](const Row& row) { return row.second.writes.of_calls(row.second.writes.calls); }},
         {"write_bytes", Unit::kBytes, "Bytes that calls accepted.", written(&Flow::bytes)},
         {"stdio_write_bytes", Unit::kBytes, "The part of those that went through a stdio buffer.",
          written(&Flow::stdio_bytes)},
         {"write_ns", Unit::kNanos, "Time in which a process had at least one write or fflush in progress.",
          [](const Row& row) { return row.second.writes.of_calls(row.second.writes.busy); }},
         {"write_bytes_per_s", Unit::kBytesPerSecond,
          "write_bytes over write_ns, null as for reads. Unless synced, this is the page cache's speed.",
          speed(&Totals::writes)},
         {"write_jumps", Unit::kCount, "Writes that did not begin where the one before ended.", written(&Flow::jumps)},
         {"syncs", Unit::kCount, "Calls of fsync and its like.", total(&Totals::syncs)},
         {"sync_ns", Unit::kNanos, "Time in them.", total(&Totals::sync_time)},
         {"mapped_bytes", Unit::kBytes, "The lengths that mmap was asked for, touched or not.",
          total(&Totals::mapped_bytes)},
         {"map_ns", Unit::kNanos, "Time in mmap, which is not the time to read the file.", total(&Totals::map_time)},
         {"storage_bytes", Unit::kBytes, "Bytes fetched from the device. Not recorded."},
         {"device_class", Unit::kText, "The kind of device. Not recorded."}});
  }

  Context context_;
  std::map<FileId, Totals> totals_;
  HashMap<std::pair<FileId, bool>, FlowState> states_;  // by file, and whether it is the writes
};

}  // namespace

std::unique_ptr<Analysis> make_files(const Context& context) { return std::make_unique<FileAnalysis>(context); }

}  // namespace layertrace::analysis
