#include "analyzer/diff/loads.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/diff/change.h"

namespace layertrace::diff {
namespace {

using Row = Table::Row;

/// Less takes no time to speak of, while the looks at a mapping may be a tenth of a second apart.
constexpr double kFewestBytes = 1 << 20;

double bytes_by_mapping(const Row& file) {
  return number_in(file["touched_bytes"]).value_or(file["mapped_bytes"].number());
}

bool is_mapped(const Row& file) { return bytes_by_mapping(file) > file["read_bytes"].number(); }

/// "387 ms (mapped, cold)"
std::string describe_load(const Row& file) {
  std::string time = "an unknown time";
  if (const std::optional<double> exact = read_and_load_time(file)) {
    time = humanize(*exact, Unit::kNanos);
  } else if (!file["read_ns"].is_null() && !file["load_ns"].is_null()) {
    time = "at most " + humanize(file["read_ns"].number() + file["load_ns"].number(), Unit::kNanos);
  }
  return fmt::format("{} ({}{}{})", time, is_mapped(file) ? "mapped" : "read", file["cache"].is_null() ? "" : ", ",
                     file["cache"].text());
}

struct InBoth {
  double bytes_cached_differently() const {
    const auto used_cache = [](const Row& file) {
      return !file["cache"].is_null() && file["cache"].text() != "bypassed" && !file["storage_bytes"].is_null();
    };
    if (!used_cache(base) || !used_cache(now) || base["cache"].text() == now["cache"].text()) return 0;
    return std::abs(now["storage_bytes"].number() - base["storage_bytes"].number());
  }

  double bytes_loaded_differently() const {
    const auto used = [](const Row& file) { return bytes_by_mapping(file) + file["read_bytes"].number(); };
    return is_mapped(base) == is_mapped(now) ? 0 : std::min(used(base), used(now));
  }

  LoadChange in_words() const {
    const std::string_view path = base["path"].text();
    LoadChange change{
        fmt::format("Loading {} went from {} to {}, measured once.", path, describe_load(base), describe_load(now))};
    if (bytes_cached_differently() < kFewestBytes) return change;
    change.message +=
        fmt::format(" From storage came {}, and then {}.", base.human("storage_bytes"), now.human("storage_bytes"));
    const auto state = [](const Row& file) {
      return file["cache"].text() == "partial" ? "partly cold" : file["cache"].text();
    };
    change.cache_clause =
        fmt::format("for {} it was {} in the base run, and {} in the new one", path, state(base), state(now));
    return change;
  }

  Row base;
  Row now;
};

}  // namespace

std::optional<double> read_and_load_time(const Row& file) {
  const std::optional<double> reading = number_in(file["read_ns"]);
  if (reading && file["load_timing"].text() == "call") return *reading + file["load_ns"].number();
  return bytes_by_mapping(file) < kFewestBytes ? reading : std::nullopt;
}

std::vector<LoadChange> compare_loads(const Run& base, const Run& now) {
  if (!has_files(base) || !has_files(now)) return {};
  std::map<std::string_view, Row> before;
  for (const Row& file : table_named(base.tables, "files").where("type", "regular"))
    before.emplace(file["path"].text(), file);
  std::vector<InBoth> files;
  for (const Row& file : now.rows("files")) {
    const auto found = before.find(file["path"].text());
    if (found != before.end() && !found->first.empty()) files.push_back({found->second, file});
  }
  std::vector<LoadChange> changes;
  for (const auto bytes : {&InBoth::bytes_cached_differently, &InBoth::bytes_loaded_differently}) {
    const auto largest = std::ranges::max_element(files, {}, bytes);
    if (largest == files.end() || std::invoke(bytes, *largest) < kFewestBytes) continue;
    changes.push_back(largest->in_words());
    files.erase(largest);
  }
  return changes;
}

}  // namespace layertrace::diff
