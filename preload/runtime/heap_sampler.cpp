#include "preload/runtime/heap_sampler.h"

#include "preload/runtime/recording.h"
#include "schema/heap_sampling.h"

namespace layertrace::runtime {

bool HeapSampler::start(std::uint64_t wanted_interval) {
  if (!marks.create()) return false;
  interval = wanted_interval;
  return true;
}

bool HeapSampler::choose_exactly(std::uint64_t dice, const void* block, std::size_t size) {
  return throw_of(dice, schema::weight_of_sample(size, interval)) == 0 && mark(block);
}

bool HeapSampler::mark(const void* block) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  if (std::uint8_t* cell = marks.writable_cell(address)) {
    std::atomic_ref(*cell).fetch_or(bit_of(address), std::memory_order_relaxed);
    return true;
  }
  if (Session* session = current_session()) session->recorder.count_loss(schema::LossCounter::kNoMemory);
  return false;
}

bool HeapSampler::unmark(std::uintptr_t address) {
  std::uint8_t* cell = marks.writable_cell(address);
  if (cell != nullptr) std::atomic_ref(*cell).fetch_and(~bit_of(address), std::memory_order_relaxed);
  return cell != nullptr;
}

}  // namespace layertrace::runtime
