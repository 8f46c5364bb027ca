#include "analyzer/render/file_sentences.h"

#include <fmt/format.h>

#include <map>

namespace layertrace::render {
namespace {

using Row = Table::Row;

double bytes_through_mappings(const Row& row) {
  return row[row["touched_bytes"].is_null() ? "mapped_bytes" : "touched_bytes"].number();
}

bool is_between_samples(const Row& row) { return row["load_timing"].text() == "samples"; }

/// Pages that wait for no device come as fast as the program asks for them, so a speed would say nothing of loading.
/// A cold file's are such pages too in all processes but the one that fetched them.
bool is_paced_by_program(const Row& row) {
  const bool is_shared =
      row["cache"].text() == "cold" && row["touched_bytes"].number() > 1.25 * row["storage_bytes"].number();
  return is_between_samples(row) && (row["cache"].text() == "warm" || is_shared);
}

std::string_view source_of(const Row& row) {
  static const std::map<std::string_view, std::string_view> words{{"nvme", "NVMe"},
                                                                  {"ssd", "an SSD"},
                                                                  {"hdd", "a hard disk"},
                                                                  {"network", "the network"},
                                                                  {"virtual", "a virtual disk"}};
  const auto found = words.find(row["device_class"].text());
  return found == words.end() ? "storage" : found->second;
}

std::string describe_speed(const Row& row, std::string_view name) {
  if (!is_mostly_mapped(row)) {
    if (row["read_bytes_per_s"].is_null())
      return fmt::format("{} of {} was read, by calls that have no times.", row.human("read_bytes"), name);
    return fmt::format("{} was read at {}: {} in {}.", name, row.human("read_bytes_per_s"), row.human("read_bytes"),
                       row.human("read_ns"));
  }
  if (row["touched_bytes"].is_null())
    return fmt::format("{} was mapped ({}); how much of it was used is not recorded.", name, row.human("mapped_bytes"));
  if (row["load_timing"].is_null())
    return fmt::format("{} was mapped ({}), and none of it was seen to be used.", name, row.human("mapped_bytes"));
  if (is_paced_by_program(row)) {
    return fmt::format("{} was mapped, and the program touched about {} of it at its own pace, within {}.", name,
                       row.human("touched_bytes"), row.human("load_ns"));
  }
  if (is_between_samples(row)) {
    return fmt::format("{} was mapped, and loaded by page faults at {} or more: about {} within {}.", name,
                       row.human("load_bytes_per_s"), row.human("touched_bytes"), row.human("load_ns"));
  }
  return fmt::format("{} was mapped and loaded at {}: {} in {}.", name, row.human("load_bytes_per_s"),
                     row.human("touched_bytes"), row.human("load_ns"));
}

/// Times are summed over processes, so those that load side by side take longer than the clock shows.
std::string describe_overlap(const Row& row) {
  const double span = row["load_end_ns"].number() - row["load_start_ns"].number();
  if (span <= 0 || row[is_mostly_mapped(row) ? "load_ns" : "read_ns"].number() <= 1.1 * span) return "";
  return fmt::format(" That adds up several processes' time: side by side they took {}.", humanize(span, Unit::kNanos));
}

std::string describe_cache(const Row& row) {
  const std::string_view cache = row["cache"].text();
  if (row["device_class"].text() == "memory" && row["storage_bytes"].number() == 0) return " It is kept in memory.";
  if (cache.empty()) {
    if (row["cached_share"].is_null()) return " Whether it came from the page cache is not known.";
    return fmt::format(" {} of it was in the page cache when it was mapped.", row.human("cached_share"));
  }
  if (cache == "warm") return " The page cache was warm.";
  const std::string fetched = fmt::format("{}{} came from {}", row["storage_is_estimate"].flag() ? "about " : "",
                                          row.human("storage_bytes"), source_of(row));
  if (cache == "bypassed") return fmt::format(" O_DIRECT bypassed the page cache: {}.", fetched);
  return fmt::format(" The page cache was {}: {}.", cache == "cold" ? "cold" : "partly cold", fetched);
}

std::string marked(std::string_view mark, const Row& row, std::string_view column) {
  return fmt::format("{}{}", row[column].number() > 0 ? mark : "", row.human(column));
}

}  // namespace

double loaded_bytes(const Row& row) { return row["read_bytes"].number() + bytes_through_mappings(row); }

bool is_mostly_mapped(const Row& row) {
  return bytes_through_mappings(row) >= row["read_bytes"].number() &&
         (row["mapped_bytes"].number() > 0 || row["touched_bytes"].number() > 0);
}

std::string_view short_name_of(const Row& file) {
  const std::string_view path = file[file["opened_as"].is_null() ? "path" : "opened_as"].text();
  return path.substr(path.rfind('/') + 1);
}

std::string describe_load(const Row& row, std::string_view name) {
  return describe_speed(row, name) + describe_overlap(row) + describe_cache(row);
}

std::string load_time(const Row& row) { return marked(is_between_samples(row) ? "<" : "", row, "load_ns"); }
std::string load_speed(const Row& row) {
  return is_paced_by_program(row) ? "-" : marked(is_between_samples(row) ? ">" : "", row, "load_bytes_per_s");
}
std::string touched_text(const Row& row) { return marked("~", row, "touched_bytes"); }
std::string storage_text(const Row& row) {
  return marked(row["storage_is_estimate"].flag() ? "~" : "", row, "storage_bytes");
}

}  // namespace layertrace::render
