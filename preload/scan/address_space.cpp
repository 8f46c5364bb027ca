#include "preload/scan/address_space.h"

#include <fcntl.h>

#include "preload/sys/kernel_text.h"
#include "schema/chunk.h"

namespace layertrace::scan {
namespace {

using sys::number_in;
using sys::take_field;

constexpr std::uintptr_t kWord = sizeof(std::uintptr_t);

/// Reading a device's memory may have effects, or move it off a GPU.
bool is_off_limits(std::string_view name) {
  if (name.starts_with("/dev/"))
    return !name.starts_with("/dev/zero") && !name.starts_with("/dev/shm/") && !name.starts_with("/dev/hugepages/");
  return name.starts_with("/sys/") || name.starts_with("[v") || name == "anon_inode:[perf_event]" ||
         name.find(schema::kSpoolSuffix) != std::string_view::npos;
}

long open_file(const char* path) { return sys::call(SYS_openat, AT_FDCWD, path, O_RDONLY); }

}  // namespace

void AddressSpace::open() {
  // All of it first, so that the list of mappings is not in it.
  List<char> text;
  const long maps = open_file("/proc/self/maps");
  auto* piece = reinterpret_cast<char*>(entries_.data());
  long size = 0;
  while ((size = sys::call(SYS_read, maps, piece, sizeof entries_)) > 0) {
    for (const char letter : std::span(piece, size)) text.add(letter);
  }
  if (size < 0 || text.empty()) give_up("/proc/self/maps could not be read");
  sys::call(SYS_close, maps);
  for (std::string_view rest(text.begin(), text.size()); !rest.empty();) add_mapping(take_field(rest, '\n'));
  find_break();
  page_map_ = open_file("/proc/self/pagemap");
  memory_ = open_file("/proc/self/mem");
}

void AddressSpace::add_mapping(std::string_view line) {
  Mapping mapping{{number_in(take_field(line, '-'), 16), number_in(take_field(line), 16)}};
  const std::string_view access = take_field(line);
  for (int skipped = 0; skipped < 3; ++skipped) take_field(line);  // offset, device and inode
  const std::string_view name = take_field(line, '\n');
  mapping.is_readable = access.starts_with('r');
  mapping.is_writable = access.find('w') != std::string_view::npos;
  mapping.is_shared = access.ends_with('s');
  mapping.is_anonymous = name.empty() || name.starts_with('[');
  mapping.is_main_stack = name == "[stack]";
  mapping.is_off_limits = is_off_limits(name);
  // A mapping that merged with a new one may be listed twice.
  if (!mappings_.empty()) mapping.start = std::max(mapping.start, mappings_[mappings_.size() - 1].end);
  if (mapping.start < mapping.end) mappings_.add(mapping);
}

// The mapping named [heap] may hold the end of the program's globals too.
void AddressSpace::find_break() {
  constexpr int kFieldsAfterName = 45;  // up to start_brk
  sys::Text status;
  std::string_view rest = status.read_file("/proc/self/stat").view();
  rest = sys::from(rest, rest.rfind(')') + 1);
  std::string_view field;
  for (int index = 0; index < kFieldsAfterName; ++index) field = take_field(rest);
  if (const std::uintptr_t start = number_in(field, 10); start != 0)
    below_break_ = {start, static_cast<std::uintptr_t>(sys::call(SYS_brk, 0))};
}

const AddressSpace::Mapping* AddressSpace::mapping_at(std::uintptr_t address) const {
  const Mapping* found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
  return found != mappings_.end() && found->holds(address) ? found : nullptr;
}

void AddressSpace::find_written(const Mapping& mapping, std::uintptr_t start, std::size_t pages) {
  constexpr std::uint64_t kPresentOrSwapped = 3ULL << 62U;
  constexpr std::uint64_t kAsInFile = 1ULL << 61U;
  ++work_done_;
  const std::span written = std::span(is_written_).first(pages);
  const auto bytes = static_cast<long>(pages * sizeof entries_[0]);
  if (mapping.is_shared) {
    // Another process may have written it, or the parent of this one. A file that is not in memory is not fetched.
    const bool is_known =
        mapping.is_writable && sys::call(SYS_mincore, start, pages * sys::page_bytes(), written.data()) == 0;
    for (std::uint8_t& page : written) page = is_known ? page & 1U : 0;
  } else if (sys::call(SYS_pread64, page_map_, entries_.data(), bytes,
                       start / sys::page_bytes() * sizeof entries_[0]) == bytes) {
    for (std::size_t page = 0; page < pages; ++page)
      written[page] = (entries_[page] & kPresentOrSwapped) != 0 && (entries_[page] & kAsInFile) == 0 ? 1 : 0;
  } else {
    std::ranges::fill(written, mapping.is_readable && (mapping.is_writable || mapping.is_anonymous) ? 1 : 0);
  }
}

AddressSpace::Words AddressSpace::read(const Mapping& mapping, Range range) {
  const std::uintptr_t start = (range.start + kWord - 1) / kWord * kWord;
  const std::size_t words = range.end > start ? (range.end - start) / kWord : 0;
  ++work_done_;
  bytes_read_ += words * kWord;
  // A file's page may lie beyond its end, and the kernel then fails the call where it would raise SIGBUS.
  if (mapping.is_readable && (!mapping.is_shared || memory_ < 0 || words > copy_.size()))
    return {reinterpret_cast<const std::uintptr_t*>(start), words};
  const long bytes = sys::call(SYS_pread64, memory_, copy_.data(), std::min(words, copy_.size()) * kWord, start);
  if (bytes < 0 && !mapping.is_shared) give_up("memory that it had protected could not be read");
  return {copy_.data(), std::max(bytes, 0L) / kWord};
}

}  // namespace layertrace::scan
