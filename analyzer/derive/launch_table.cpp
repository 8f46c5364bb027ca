#include "analyzer/derive/launch_table.h"

#include <utility>

namespace layertrace::derive {
namespace {

// In calls since.
constexpr std::uint64_t kLifeOfACall = 1U << 18U;
constexpr std::uint64_t kLifeOfAWaitingLaunch = 1U << 26U;

constexpr std::size_t kRingSize = kLifeOfACall;
constexpr std::uint64_t kCallsWithoutRing = 1024;

}  // namespace

Launch* LaunchTable::find(Correlation correlation) {
  if (!ring_.empty()) {
    Launch& slot = ring_[correlation % kRingSize];
    if (slot.serial != 0 && slot.correlation == correlation) return &slot;
  }
  const auto found = displaced_.find(correlation);
  return found == displaced_.end() ? nullptr : &found.value();
}

Launch& LaunchTable::add(Correlation correlation, Nanos in_use) {
  // Clearing the ring takes milliseconds, and an input may hold thousands of processes that make one call each.
  if (last_serial_ < kCallsWithoutRing)
    return displaced_[correlation] = {.correlation = correlation, .serial = ++last_serial_};
  ring_.resize(kRingSize);
  if (++last_serial_ % kLifeOfACall == 0) forget_old(in_use);
  Launch& slot = ring_[correlation % kRingSize];
  if (slot.serial != 0 && is_needed(slot, in_use)) {
    displaced_.emplace(slot.correlation, slot);
  } else if (slot.serial != 0) {
    unanswered_ += slot.answered ? 0 : 1;
  }
  return slot = {.correlation = correlation, .serial = last_serial_};
}

bool LaunchTable::is_needed(const Launch& launch, Nanos in_use) const {
  // Far more than a GPU can have queued, so those beyond it are ones that will never get work.
  constexpr std::size_t kMostWaiting = 1U << 20U;
  if (launch.worked && !launch.is_graph) return launch.moment.time >= in_use;
  const bool is_patient = launch.submitted && !launch.worked && displaced_.size() < kMostWaiting;
  return last_serial_ - launch.serial < (is_patient ? kLifeOfAWaitingLaunch : kLifeOfACall) ||
         launch.moment.time >= in_use;
}

void LaunchTable::forget_old(Nanos in_use) {
  HashMap<Correlation, Launch> kept;
  for (const auto& [correlation, launch] : displaced_) {
    if (is_needed(launch, in_use)) {
      kept.emplace(correlation, launch);
    } else {
      unanswered_ += launch.answered ? 0 : 1;
    }
  }
  displaced_ = std::move(kept);
}

std::uint64_t LaunchTable::clear(Nanos until) {
  const auto count = [&](const Launch& launch) {
    unanswered_ += launch.serial != 0 && !launch.answered && launch.moment.time < until ? 1 : 0;
  };
  for (const Launch& launch : ring_) count(launch);
  for (const auto& [correlation, launch] : displaced_) count(launch);
  return std::exchange(*this, LaunchTable()).unanswered_;
}

}  // namespace layertrace::derive
