#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/file_sentences.h"
#include "analyzer/render/sections.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

constexpr std::string_view kNotImported = "Not recorded: an imported trace has no file access.";
constexpr std::string_view kNothingLoaded = "No file was read or mapped through a recorded call.";

bool is_pseudo(const Row& row) { return row["device_class"].text() == "pseudo"; }
bool is_storage(const Row& file) {
  return (file["type"].text() == "regular" && !is_pseudo(file)) || file["type"].text() == "block_device";
}
bool was_loaded(const Row& row) { return loaded_bytes(row) + row["mapped_bytes"].number() > 0; }
std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string label_of(const Row& file) {
  std::string label(file["path"].is_null() ? "(unnamed)" : file["path"].text());
  if (!file["opened_as"].is_null()) label += fmt::format(" as {}", last_part(file["opened_as"].text()));
  return label;
}

struct Field {
  Grid::Heading heading;
  std::function<std::string(const Row&)> text;
};

Field figure(std::string heading, std::string_view column) {
  return {{std::move(heading), true}, [column](const Row& row) { return row.human(column); }};
}

Field word(std::string heading, std::string_view column) {
  return {{std::move(heading)},
          [column](const Row& row) { return std::string(row[column].is_null() ? "-" : row[column].text()); }};
}

/// A figure of the reads, or the like one of the mappings if they brought more.
Field either(std::string heading, std::string_view column, std::string (*of_mappings)(const Row&)) {
  return {{std::move(heading), true},
          [=](const Row& row) { return is_mostly_mapped(row) ? of_mappings(row) : row.human(column); }};
}

std::string route_of(const Row& row) {
  const auto most = [&](std::string_view column) { return 2 * row[column].number() > row["read_bytes"].number(); };
  if (is_mostly_mapped(row)) return "mmap";
  if (most("stdio_read_bytes")) return "stdio";
  return most("async_read_bytes") ? "async" : "read";
}

std::vector<Field> load_fields() {
  return {{{"file"}, label_of},
          {{"by"}, route_of},
          either("loaded", "read_bytes", touched_text),
          either("time", "read_ns", load_time),
          either("speed", "read_bytes_per_s", load_speed),
          {{"from storage", true}, storage_text},
          word("cache", "cache")};
}

/// Columns after the first `kept` are left off, from the right, until it fits.
void show_grid(Page& page, std::span<const Row> rows, const std::vector<Field>& fields, std::size_t kept) {
  constexpr std::size_t kLabelWidth = 24;
  Grid grid{.lines = std::vector<Grid::Line>(rows.size())};
  std::size_t width = kLabelWidth + 4;
  for (const Field& field : fields) {
    std::vector<std::string> cells;
    std::size_t longest = field.heading.text.size();
    for (const Row& row : rows) longest = std::max(longest, cells.emplace_back(field.text(row)).size());
    width += grid.headings.empty() ? 0 : longest + 2;
    if (width > page.width() && grid.headings.size() >= kept) break;
    grid.headings.push_back(field.heading);
    for (std::size_t index = 0; index < rows.size(); ++index)
      grid.lines[index].cells.push_back(std::move(cells[index]));
  }
  page.grid(grid);
}

template <class Test>
Rows rows_where(const Tables& tables, std::string_view table, Test test) {
  Rows rows = table_named(tables, table).all();
  std::erase_if(rows, [&](const Row& row) { return !test(row); });
  return rows;
}

/// A mapping that was not used still ranks above a small file.
double weight_of(const Row& row) { return std::max(loaded_bytes(row), row["mapped_bytes"].number() / 100); }

Rows loaded_files(const Tables& tables) {
  Rows rows = rows_where(tables, "files", [](const Row& file) { return is_storage(file) && was_loaded(file); });
  std::ranges::stable_sort(rows, std::greater(), weight_of);
  return rows;
}

/// Of the largest file or set of shards, which in an inference program is the weights.
struct Headline {
  Row row;
  std::string name;
};

Headline show_headline(Page& page, const Tables& tables, const Row& largest) {
  Headline headline{largest, std::string(short_name_of(largest))};
  for (const Row& set : table_named(tables, "file_sets").all()) {
    if (set["files"].number() > 1 && weight_of(set) > weight_of(headline.row))
      headline = {set, fmt::format("{} ({} files)", last_part(set["path"].text()), set.human("files"))};
  }
  page.paragraph(describe_load(headline.row, headline.name));
  show_findings(page, tables, "file_reread", 1);
  show_findings(page, tables, "tiny_reads", 1);
  return headline;
}

void show_timeline(Page& page, const Tables& tables, const Headline& headline) {
  constexpr std::size_t kMostLines = 8;
  constexpr double kShortest = 10e6;
  const Rows bins = table_named(tables, "io_timeline").where("path", headline.row["path"].text());
  // Over one call, or between two samples, it would be flat by construction.
  if (bins.size() < kMostLines || is_mostly_mapped(headline.row) ||
      headline.row["read_calls"].number() < 10 * kMostLines || headline.row["read_ns"].number() < kShortest)
    return;
  const std::size_t step = (bins.size() + kMostLines - 1) / kMostLines;
  page.heading(fmt::format("When {} was read, from {} into the run", headline.name, bins.front().human("start_ns")));
  Grid grid{.headings = {{"from", true}, {"read", true}}, .flexible_column = 2, .bar_heading = " "};
  for (std::size_t index = 0; index < bins.size(); index += step) {
    double bytes = 0;
    for (std::size_t bin = index; bin < std::min(index + step, bins.size()); ++bin)
      bytes += bins[bin]["read_bytes"].number();
    grid.lines.push_back(
        {{"+" + humanize(bins[index]["start_ns"].number() - bins.front()["start_ns"].number(), Unit::kNanos),
          humanize(bytes, Unit::kBytes)},
         Style::kPlain,
         bytes});
  }
  const double most = std::ranges::max(grid.lines, {}, &Grid::Line::bar).bar;
  for (Grid::Line& line : grid.lines) line.bar /= std::max(most, 1.0);
  page.grid(grid);
}

void show_devices(Page& page, const Tables& tables) {
  const auto name_of = [](const Row& row) {
    return std::string(row["device_class"].is_null() ? "unknown" : row["device_class"].text());
  };
  show_grid(page, rows_where(tables, "device_classes", std::not_fn(is_pseudo)),
            {{{"device"}, name_of},
             figure("files", "files"),
             figure("read", "read_bytes"),
             figure("speed", "read_bytes_per_s"),
             {{"touched", true}, touched_text},
             {{"speed", true}, load_speed},
             {{"from storage", true}, storage_text},
             word("cache", "cache"),
             figure("written", "write_bytes")},
            6);
}

void explain_repeated_mapping(Page& page, const Tables& tables) {
  constexpr double kRoundingBytes = 64 << 10;  // a length may be rounded up to a page
  const Rows repeated = rows_where(tables, "files", [](const Row& file) {
    // A file that is written may have outgrown the size at which it was first seen.
    const double size = file["size_bytes"].number();
    return is_storage(file) && size > 0 && file["write_bytes"].number() == 0 &&
           file["mapped_bytes"].number() > 1.1 * size + kRoundingBytes;
  });
  if (const std::optional<Row> file = highest(repeated, "mapped_bytes")) {
    page.paragraph(fmt::format("Each mapping of a file counts: {} has {}, and its mappings add up to {}.",
                               short_name_of(*file), file->human("size_bytes"), file->human("mapped_bytes")),
                   Style::kFaint);
  }
}

void show_unattributed(Page& page, const Tables& tables) {
  const Rows counters =
      rows_where(tables, "io_counters", [](const Row& row) { return row["total_bytes"].number() > 0; });
  if (counters.empty()) return;
  page.heading("The kernel's counters");
  show_grid(page, counters,
            {word("counter", "counter"), figure("total", "total_bytes"), figure("unattributed", "unattributed_bytes")},
            3);
}

}  // namespace

void summarize_files(Page& page, const Tables& tables, std::size_t top) {
  if (is_all_imported(tables)) return page.paragraph(kNotImported);
  if (was_left_out(tables, "files")) return page.paragraph("Not recorded.");
  const Rows rows = loaded_files(tables);
  if (rows.empty()) return page.paragraph(kNothingLoaded);
  show_headline(page, tables, rows.front());
  show_grid(page, first(rows, top), load_fields(), 5);
  page.more(rows.size(), top, "file", "`layertrace io` shows them");
}

void show_files(Page& page, const Tables& tables, const ViewOptions& options) {
  const std::size_t top = options.top.value_or(10);
  const auto show = [&](std::string_view heading, auto test, std::vector<Field> fields, std::string_view ranked_by) {
    Rows rows = rows_where(tables, "files", test);
    if (rows.empty()) return;
    if (options.sort.empty() && !ranked_by.empty()) sort_descending(rows, ranked_by);
    page.heading(heading);
    fields.insert(fields.begin(), {{"file"}, label_of});
    show_grid(page, first(rows, top), fields, 5);
    page.more(rows.size(), top, "file", "raise --top");
  };
  show_title(page, tables);
  page.heading("How fast were the files read?");
  if (is_all_imported(tables)) return page.paragraph(kNotImported);
  if (was_left_out(tables, "files")) return page.paragraph("Not recorded.");
  const Rows loaded = loaded_files(tables);
  std::optional<Headline> headline;
  if (loaded.empty()) {
    page.paragraph(kNothingLoaded);
  } else {
    headline = show_headline(page, tables, loaded.front());
    show_devices(page, tables);
  }

  const Field from_storage{{"from storage", true}, storage_text};
  show(
      "Mapped",
      [](const Row& file) {
        return is_storage(file) && file["mapped_bytes"].number() + file["touched_bytes"].number() > 0;
      },
      {figure("mapped", "mapped_bytes"),
       {{"touched", true}, touched_text},
       {{"time", true}, load_time},
       {{"speed", true}, load_speed},
       from_storage,
       word("cache", "cache"),
       figure("cached before", "cached_share")},
      "mapped_bytes");
  explain_repeated_mapping(page, tables);
  const Field through_stdio{{""}, [](const Row& row) {
                              return 2 * row["stdio_read_bytes"].number() > row["read_bytes"].number() ? "stdio" : "";
                            }};
  show(
      "Read", [](const Row& file) { return is_storage(file) && file["read_bytes"].number() > 0; },
      {figure("read", "read_bytes"), figure("calls", "read_calls"), figure("time", "read_ns"),
       figure("speed", "read_bytes_per_s"), through_stdio, word("cache", "cache"), figure("size", "read_p50_bytes"),
       figure("p50", "read_p50_ns"), figure("p99", "read_p99_ns"), word("order", "read_pattern")},
      "read_bytes");
  if (headline) show_timeline(page, tables, *headline);
  show(
      "Written",
      [](const Row& file) { return is_storage(file) && file["write_bytes"].number() + file["syncs"].number() > 0; },
      {figure("written", "write_bytes"),
       figure("calls", "write_calls"),
       figure("time", "write_ns"),
       figure("speed", "write_bytes_per_s"),
       {{""}, [](const Row& row) { return row["stdio_write_bytes"].number() > 0 ? "stdio" : ""; }},
       figure("syncs", "syncs"),
       figure("sync time", "sync_ns"),
       figure("size", "write_p50_bytes"),
       figure("p99", "write_p99_ns")},
      "write_bytes");
  show(
      "Pipes, sockets, devices and the kernel's own files",
      [](const Row& file) { return !is_storage(file) && loaded_bytes(file) + file["write_bytes"].number() > 0; },
      {figure("read", "read_bytes"), figure("calls", "read_calls"), figure("written", "write_bytes"),
       figure("calls", "write_calls"), figure("mapped", "mapped_bytes")},
      "");
  show_unattributed(page, tables);

  const Rows missing = table_named(tables, "files").where("type", "not_opened");
  if (!missing.empty()) {
    page.gap();
    page.paragraph(fmt::format("{} could not be opened; --table files lists them.",
                               counted(static_cast<double>(missing.size()), "path")),
                   Style::kFaint);
  }
  show_not_seen(page, tables, {"uncounted_io", "unattributed_io", "mapped_", "page_cache_", "async_", "stdio_logical"});
}

}  // namespace layertrace::render
