#include "analyzer/derive/heap_ledger.h"

#include "analyzer/model/heap_tensor.h"

namespace layertrace::derive {

using How = BlockReleased::How;

HeapLedger::HeapLedger(EventBus& bus) : bus_(bus) {
  bus.on<Allocation>({Space::kHost}, [this](const Allocation& event) { allocate(host_, event); });
  bus.on<Allocation>({Space::kTensor}, [this](const Allocation& event) { allocate(tensors_, event); });
  bus.on<HeapTensor>([this](const HeapTensor& event) { allocate(host_, event); });
  bus.on<HostRelease>([this](const HostRelease& event) { release(host_, event.address, event, Space::kHost); });
  bus.on<TensorRelease>(
      [this](const TensorRelease& event) { release(tensors_, event.address, event, Space::kTensor); });
}

void HeapLedger::allocate(Blocks& blocks, const Allocation& event) {
  Block* block = nullptr;
  while ((block = blocks.add(event.address)) == nullptr) [[unlikely]] {
      blocks.take(event.address, [&](const Block& older) { publish_release(older, event, How::kUnseen); });
    }
  const std::uint64_t size = event.size * event.weight;
  *block = {size, event.time, event.stack, event.weight, block->slot, event.space, event.for_tool};
  if (!event.for_tool)
    bus_.publish(BlockAllocated{event.time, event.space, event.stack, size, event.thread, event.weight});
}

void HeapLedger::release(Blocks& blocks, std::uint64_t address, const Moment& moment, Space space) {
  if (!blocks.take(address, [&](const Block& block) { publish_release(block, moment, How::kFreed); }))
    bus_.publish(UnmatchedRelease{moment.time, space});
}

inline void HeapLedger::publish_release(const Block& block, const Moment& moment, How how) const {
  if (block.for_tool) return;
  bus_.publish(
      BlockReleased{moment.time, block.space, block.stack, block.size, block.born, how, 0, moment.thread, block.count});
}

std::optional<BlockUnreachable> HeapLedger::find(std::uint64_t address, bool is_gpu_tensor) const {
  const Block* block = (is_gpu_tensor ? tensors_ : host_).find(address);
  if (block == nullptr || block->for_tool) return {};
  return BlockUnreachable{block->space, block->stack, block->size, block->born};
}

void HeapLedger::end_process() {
  host_ = Blocks();
  tensors_ = Blocks();
}

}  // namespace layertrace::derive
