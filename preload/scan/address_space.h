#pragma once

#include <array>
#include <span>
#include <string_view>

#include "preload/scan/list.h"

namespace layertrace::scan {

/// The program's mappings, and a way to read them that leaves untouched pages untouched.
class AddressSpace {
 public:
  struct Mapping : Range {
    bool is_readable;
    bool is_writable;
    bool is_shared;
    bool is_anonymous;
    bool is_main_stack;
    bool is_off_limits;  // a device's, the kernel's or the shim's
  };
  using Words = std::span<const std::uintptr_t>;

  /// Gives up if it cannot.
  void open();

  const List<Mapping>& mappings() const { return mappings_; }

  /// Null if there is none.
  const Mapping* mapping_at(std::uintptr_t address) const;

  /// What brk has added to the program's data.
  Range below_break() const { return below_break_; }

  /// Calls `visit(page)` for each page of the range that the program may have written to.
  template <class Visit>
  void for_each_written_page(const Mapping& mapping, Range range, Visit visit) {
    range.start = sys::round_down_to_page(range.start);
    for (std::uintptr_t start = range.start; start < range.end; start += kBatchPages * sys::page_bytes()) {
      const std::size_t pages = std::min(kBatchPages, (range.end - start - 1) / sys::page_bytes() + 1);
      find_written(mapping, start, pages);
      for (std::size_t page = 0; page < pages; ++page) {
        if (is_written_[page] != 0) visit(start + page * sys::page_bytes());
      }
    }
  }

  /// The whole words of a range, which lies within one page if the mapping is not readable. Valid until the next call.
  Words read(const Mapping& mapping, Range range);

  /// Rises for as long as the scan gets on.
  const std::uint64_t& work_done() const { return work_done_; }
  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  static constexpr std::size_t kBatchPages = 8192;

  void add_mapping(std::string_view line);
  void find_break();
  void find_written(const Mapping& mapping, std::uintptr_t start, std::size_t pages);

  List<Mapping> mappings_;
  Range below_break_{};
  long page_map_ = -1;
  long memory_ = -1;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t work_done_ = 0;
  std::array<std::uint64_t, kBatchPages> entries_;
  std::array<std::uint8_t, kBatchPages> is_written_;
  std::array<std::uintptr_t, sys::kLargestPage / sizeof(std::uintptr_t)> copy_;
};

}  // namespace layertrace::scan
