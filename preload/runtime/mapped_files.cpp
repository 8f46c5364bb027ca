#include "preload/runtime/mapped_files.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "preload/runtime/own_filter.h"
#include "preload/runtime/recording.h"

namespace layertrace::runtime {
namespace {

using schema::LookCause;
using schema::Ticks;
using sys::page_bytes;

constexpr std::size_t kMostViews = 1U << 16U;  // the kernel's usual limit on mappings

// In ticks, so from a third of a millisecond to one.
constexpr Ticks kLongestRoutineLook = 1U << 20U;
constexpr Ticks kNoticeablePause = kLongestRoutineLook / 8;
constexpr Ticks kRestForEachTickOfLooking = 200;

// Part of a loaded model, such as most of its embedding, may stay untouched for good.
constexpr std::uint64_t kRoundsUntilIdle = 10;
constexpr Ticks kIdleRestForEachTickOfLooking = 1000;

std::uintptr_t end_of(MappedFiles::Addresses addresses) {
  constexpr std::uintptr_t kTop = 1ULL << 60U;
  return sys::round_up_to_page(std::min(addresses.start, kTop) + std::min(addresses.length, kTop));
}

}  // namespace

std::uint64_t bytes_fetched(int whose) {
  constexpr std::uint64_t kBlockBytes = 512;
  rusage usage{};
  sys::call(SYS_getrusage, whose, &usage);
  return usage.ru_inblock * kBlockBytes;
}

/// Looks at some views, as of one moment. It asks the kernel nothing until one needs it.
class MappedFiles::Survey {
 public:
  Survey(MappedFiles& owner, Recording& recording, LookCause cause, Ticks time = sys::Clock::now())
      : owner_(owner),
        recorder_(recording.session().recorder),
        lane_(recording.thread().lane),
        cause_(cause),
        time_(time) {}

  /// A round records its own pause.
  Survey(MappedFiles& owner, const SamplingRound& round, LookCause cause)
      : owner_(owner),
        recorder_(round.recorder),
        lane_(round.lane),
        cause_(cause),
        time_(sys::Clock::now()),
        records_pause_(false) {}

  ~Survey() {
    if (page_map_ >= 0) sys::call(SYS_close, page_map_);
    if (const Ticks taken = elapsed(); records_pause_ && taken > kNoticeablePause)
      recorder_.append(lane_, time_, schema::Stall{taken});
  }

  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  Ticks elapsed() const { return sys::Clock::now() - time_; }

  void look(View& view, std::uintptr_t start, std::uintptr_t end) {
    start = std::max(start, view.start);
    end = std::min(end, view.end);
    const PageRange pages{(start - view.origin) / page_bytes(), (end - view.origin) / page_bytes()};
    PageSample::Change change;
    bool is_known = true;
    for (PageSample* sample = view.file->samples; sample != nullptr; sample = sample->next) {
      if (sample->can_change(pages)) is_known &= sample->look(page_map(), view.origin, pages, change);
    }
    if (change.touched != 0 || change.arrived != 0) owner_.idle_rounds_ = 0;
    if (!unexplained_) unexplained_ = owner_.unexplained();
    if (cause_ != LookCause::kRoutine || change.touched != 0 || change.arrived != 0) {
      recorder_.append(lane_, time_,
                       schema::MappingLook{view.file->id, cause_, time_ - std::min(view.last_look, time_),
                                           is_known ? static_cast<std::int64_t>(change.touched) : schema::kUnknown,
                                           change.arrived, view.unexplained, *unexplained_});
    }
    if (start != view.start || end != view.end) return;
    view.last_look = time_;
    view.unexplained = *unexplained_;
  }

 private:
  int page_map() {
    if (page_map_ == kUnopened)
      page_map_ = static_cast<int>(
          std::max(sys::call(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC), -1L));
    return page_map_;
  }

  static constexpr int kUnopened = -2;

  MappedFiles& owner_;
  record::Recorder& recorder_;
  record::Lane& lane_;
  LookCause cause_;
  Ticks time_;
  bool records_pause_ = true;
  int page_map_ = kUnopened;
  std::optional<std::int64_t> unexplained_;
};

std::int64_t MappedFiles::unexplained() const {
  return static_cast<std::int64_t>(bytes_fetched(RUSAGE_SELF) - explained_);
}

std::span<MappedFiles::View> MappedFiles::views_in(Addresses addresses) const {
  const auto first = std::ranges::upper_bound(views(), addresses.start, {}, &View::end);
  return {first, std::ranges::lower_bound(first, views().end(), end_of(addresses), {}, &View::start)};
}

bool MappedFiles::insert(const View& view) {
  if (memory_.empty()) memory_ = sys::map_array<View>(kMostViews);
  if (count_ == memory_.size()) return false;
  const auto place = std::ranges::upper_bound(views(), view.start, {}, &View::start);
  std::copy_backward(place, views().end(), views().end() + 1);
  *place = view;
  idle_rounds_ = 0;
  ++count_;
  return true;
}

void MappedFiles::cut(Addresses addresses) {
  const std::span<View> met = views_in(addresses);
  if (met.empty()) return;
  View head = met.front();
  View tail = met.back();
  std::copy(met.data() + met.size(), memory_.data() + count_, met.data());
  count_ -= met.size();
  head.end = addresses.start;
  tail.start = end_of(addresses);
  if (head.start < head.end) insert(head);
  if (tail.start < tail.end) insert(tail);
}

MappedFiles::Place MappedFiles::prepare(Recording& recording, int descriptor, std::uint64_t offset,
                                        std::size_t length) {
  using Backing = VolumeTable::Backing;
  if (!is_wanted(schema::kFiles)) return {};
  const OpenFile open = recording.file(descriptor);
  if (open.has_offsets && program_is_filtered) {
    WatchedFiles::record_refusal(recording, open.id);
    return {};
  }
  struct stat status {};
  if (!open.has_offsets || sys::call(SYS_fstat, descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const Backing backing = recording.session().descriptors.volumes().find(descriptor, status).backing;
  if (backing != Backing::kStorage && backing != Backing::kMemory) return {};

  const sys::SignalsBlocked blocked;
  const sys::Lock lock(mutex_, blocked);
  WatchedFile* file = files_.add(recording, open.id, status.st_size, backing == Backing::kMemory);
  if (file != nullptr)
    files_.cover(recording, *file, {offset / page_bytes(), end_of({offset, length}) / page_bytes()}, descriptor);
  return {file, offset};
}

void MappedFiles::add(Recording& recording, Addresses addresses, Place place, Ticks entry) {
  if (place.file == nullptr) return;
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(mutex_, blocked);
  // A signal handler may have forked since the place was found.
  if (files_.find(place.file->id) != place.file) return;
  if (program_is_filtered) return WatchedFiles::record_refusal(recording, place.file->id);
  const std::uintptr_t origin = addresses.start - place.offset;
  cut(addresses);  // it may have been unmapped unseen
  files_.cover(recording, *place.file, {place.offset / page_bytes(), (end_of(addresses) - origin) / page_bytes()}, -1,
               origin);
  if (!insert({addresses.start, end_of(addresses), origin, place.file, entry, unexplained()}))
    WatchedFiles::record_refusal(recording, place.file->id);
}

MappedFiles::Place MappedFiles::remove(Recording& recording, Addresses addresses) {
  if (is_empty() || addresses.start % page_bytes() != 0 || addresses.length == 0) return {};
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(mutex_, blocked);
  const std::span<View> met = views_in(addresses);
  if (met.empty()) return {};
  Survey survey(*this, recording, LookCause::kLast);
  for (View& view : met) survey.look(view, addresses.start, end_of(addresses));
  const View first = met.front();
  cut(addresses);
  return first.start <= addresses.start ? Place{first.file, addresses.start - first.origin} : Place{};
}

schema::FileId MappedFiles::file_at(Addresses addresses) {
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(mutex_, blocked);
  const std::span<View> met = views_in(addresses);
  const auto is_other = [&](const View& view) { return view.file != met.front().file; };
  return met.empty() || std::ranges::any_of(met, is_other) ? schema::FileId{} : met.front().file->id;
}

void MappedFiles::look(Recording& recording, Addresses addresses) {
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(mutex_, blocked);
  Survey survey(*this, recording, LookCause::kRoutine);
  for (View& view : views_in(addresses)) survey.look(view, addresses.start, end_of(addresses));
}

void MappedFiles::look_after_populating(Recording& recording, Addresses addresses, Ticks entry, Ticks exit) {
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(mutex_, blocked);
  Survey survey(*this, recording, LookCause::kPopulated, exit);
  for (View& view : views_in(addresses)) {
    View timed = view;
    timed.last_look = entry;
    survey.look(timed, addresses.start, end_of(addresses));
    if (timed.last_look == exit) view = timed;
  }
}

// The lock is held while appending, which may begin a round on the same thread. None begins during an ending's.
void MappedFiles::look_in(const SamplingRound& round) {
  if (is_empty()) return;
  if (round.occasion == schema::SampleOccasion::kEnd) {
    const sys::Lock lock(mutex_, round.blocked);
    Survey survey(*this, round, LookCause::kLast);
    for (View& view : views()) survey.look(view, view.start, view.end);
    return;
  }
  if (!mutex_.try_lock(round.blocked)) return;
  if (const Ticks start = sys::Clock::now(); start >= next_routine_time_) {
    Survey survey(*this, round, LookCause::kRoutine);
    for (std::size_t left = count_; left > 0 && survey.elapsed() < kLongestRoutineLook; --left) {
      View& view = views()[next_routine_view_++ % count_];
      survey.look(view, view.start, view.end);
    }
    const Ticks rest = ++idle_rounds_ > kRoundsUntilIdle ? kIdleRestForEachTickOfLooking : kRestForEachTickOfLooking;
    // Anything longer was a wait for the processor.
    next_routine_time_ = start + std::min(survey.elapsed(), 4 * kLongestRoutineLook) * rest;
  }
  mutex_.unlock();
}

void MappedFiles::stop(Recording& recording) {
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(mutex_, blocked);
  program_is_filtered = true;
  Survey survey(*this, recording, LookCause::kLast);
  for (View& view : views()) {
    survey.look(view, view.start, view.end);
    const PageRange pages{(view.start - view.origin) / page_bytes(), (view.end - view.origin) / page_bytes()};
    for (const PageSample* sample = view.file->samples; sample != nullptr; sample = sample->next) {
      if (sample->can_change(pages)) WatchedFiles::record_refusal(recording, view.file->id);
    }
  }
  count_ = 0;
}

void MappedFiles::note_evictions(schema::FileId file, int descriptor) {
  if (program_is_filtered) return;
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(mutex_, blocked);
  if (WatchedFile* watched = files_.find(file)) WatchedFiles::note_evictions(*watched, descriptor);
}

}  // namespace layertrace::runtime
