#include "preload/runtime/watched_files.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "preload/runtime/environment.h"
#include "preload/runtime/recording.h"

namespace layertrace::runtime {
namespace {

using sys::page_bytes;

constexpr std::size_t kMemoryBytes = 4U << 20U;
constexpr std::uint64_t kLargeFileBytes = 16U << 20U;  // the second half of the memory is kept for these

// The rest of a file is watched too, since read-ahead runs on into what is mapped next. But the first few small
// pieces of a large file are not, or the runs that stand for the rest would miss them.
constexpr unsigned kFittedSamples = 8;
constexpr std::uint64_t kPiecesThatAreSmall = 64;
constexpr unsigned kMostSamples = 64;

std::uint64_t pages_in(std::uint64_t bytes) { return (bytes + page_bytes() - 1) / page_bytes(); }

/// A mapping through which nothing can be read, for asking about the page cache.
class Peephole {
 public:
  Peephole(int descriptor, PageRange pages)
      : pages_(pages),
        address_(sys::call(SYS_mmap, nullptr, bytes(), PROT_NONE, MAP_PRIVATE | MAP_NORESERVE, descriptor,
                           pages.first * page_bytes())) {}
  ~Peephole() {
    if (address_ > 0) sys::call(SYS_munmap, address_, bytes());
  }
  Peephole(const Peephole&) = delete;
  Peephole& operator=(const Peephole&) = delete;

  explicit operator bool() const { return address_ > 0; }
  std::uintptr_t address() const { return address_; }
  std::uintptr_t origin() const { return address_ - pages_.first * page_bytes(); }

 private:
  std::size_t bytes() const { return (pages_.end - pages_.first) * page_bytes(); }

  PageRange pages_;
  long address_;
};

/// Of a file that the user neither owns nor may write, mincore calls every page cached: even one far beyond its end.
bool mincore_tells_the_truth(int descriptor, std::uint64_t size) {
  const std::uint64_t page = pages_in(size + (1U << 30U));
  const Peephole beyond(descriptor, {page, page + 1});
  unsigned char state = 1;
  return beyond && sys::call(SYS_mincore, beyond.address(), page_bytes(), &state) == 0 && (state & 1U) == 0;
}

/// systemd's usual filter of system calls lacks mincore, and kills. Those of containers allow it.
bool mincore_may_kill() { return is_systemd_service() && sys::call(SYS_prctl, PR_GET_SECCOMP) > 0; }

std::int64_t cached_bytes(WatchedFile& file, PageSample& sample, int descriptor, std::uintptr_t origin) {
  if (file.has_hidden_cache) return schema::kUnknown;
  if (descriptor < 0) return static_cast<std::int64_t>(sample.note_uncached(origin, sample.pages()));
  if (const Peephole peephole(descriptor, sample.pages()); peephole) {
    const std::uint64_t cached = sample.note_uncached(peephole.origin(), sample.pages());
    if (cached < sample.bytes() || mincore_tells_the_truth(descriptor, file.size))
      return static_cast<std::int64_t>(cached);
  }
  file.has_hidden_cache = true;
  return schema::kUnknown;
}

}  // namespace

void WatchedFiles::record_refusal(Recording& recording, schema::FileId file) {
  recording.append(sys::Clock::now(), schema::MappingWatch{file, 0, schema::kUnknown});
}

bool is_systemd_service() {
  static constinit std::atomic<int> answer = -1;
  if (answer < 0) answer = variable("INVOCATION_ID").empty() ? 0 : 1;
  return answer != 0;
}

void* WatchedFiles::allocate(std::size_t size, std::uint64_t file_bytes) {
  if (memory_.empty()) memory_ = sys::map_array<std::byte>(kMemoryBytes);
  if (used_ + size > (file_bytes >= kLargeFileBytes ? memory_.size() : memory_.size() / 2)) return nullptr;
  used_ += size;
  return &memory_[used_ - size];
}

WatchedFile* WatchedFiles::add(Recording& recording, schema::FileId id, std::uint64_t size, bool is_in_memory) {
  WatchedFile* file = find(id);
  if (file == nullptr) {
    void* memory = allocate(sizeof *file, size);
    if (memory == nullptr) {
      record_refusal(recording, id);
      return nullptr;
    }
    file = new (memory) WatchedFile{.id = id, .has_hidden_cache = is_in_memory || mincore_may_kill()};
    files_.store(sys::mix(0, static_cast<schema::Word>(id)), reinterpret_cast<std::uintptr_t>(file));
  }
  file->size = size;
  return file;
}

PageSample* WatchedFiles::add_sample(const WatchedFile& file, PageRange pages) {
  const std::size_t runs = PageSample::runs_for(pages);
  if (file.sample_count == kMostSamples) return nullptr;
  auto* memory = static_cast<PageSample*>(allocate(sizeof(PageSample) + runs * sizeof(PageSample::Run), file.size));
  if (memory == nullptr) return nullptr;
  return new (memory) PageSample(pages, std::min(pages.end * page_bytes(), file.size) - pages.first * page_bytes(),
                                 {reinterpret_cast<PageSample::Run*>(memory + 1), runs});
}

void WatchedFiles::cover(Recording& recording, WatchedFile& file, PageRange pages, int descriptor,
                         std::uintptr_t origin) {
  fill_gaps(recording, file, pages, descriptor, origin);
  const PageRange whole{0, pages_in(file.size)};
  if (descriptor >= 0 &&
      (file.sample_count >= kFittedSamples || pages.end - pages.first >= whole.end / kPiecesThatAreSmall))
    fill_gaps(recording, file, whole, descriptor, origin);
}

void WatchedFiles::fill_gaps(Recording& recording, WatchedFile& file, PageRange pages, int descriptor,
                             std::uintptr_t origin) {
  const std::uint64_t file_pages = pages_in(file.size);
  std::uint64_t gap_start = 0;
  for (PageSample** link = &file.samples; gap_start < pages.end; link = &(*link)->next) {
    const PageRange gap{gap_start, *link == nullptr ? file_pages : std::min((*link)->pages().first, file_pages)};
    const PageRange needed{std::max(gap.first, pages.first), std::min(gap.end, pages.end)};
    if (needed.first < needed.end) {
      PageSample* sample = add_sample(file, needed);
      if (sample == nullptr) return record_refusal(recording, file.id);
      sample->next = *link;
      *link = sample;
      ++file.sample_count;
      const std::int64_t cached = cached_bytes(file, *sample, descriptor, origin);
      recording.append(sys::Clock::now(), schema::MappingWatch{file.id, sample->bytes(), cached});
    }
    if (*link == nullptr) return;
    gap_start = (*link)->pages().end;
  }
}

void WatchedFiles::note_evictions(WatchedFile& file, int descriptor) {
  for (PageSample* sample = file.samples; sample != nullptr; sample = sample->next)
    cached_bytes(file, *sample, descriptor, 0);
}

}  // namespace layertrace::runtime
