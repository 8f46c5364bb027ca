#pragma once

#include "analyzer/derive/address_map.h"
#include "analyzer/derive/blocks.h"
#include "analyzer/derive/leak_scan.h"
#include "analyzer/model/event_bus.h"

namespace layertrace::derive {

/// Pairs allocations with releases, on the heap and among tensors.
class HeapLedger {
 public:
  explicit HeapLedger(EventBus& bus);

  /// The program's live block at an address, on the heap or among a GPU's tensors.
  std::optional<BlockUnreachable> find(std::uint64_t address, bool is_gpu_tensor) const;

  void end_process();

 private:
  struct Block {
    std::uint64_t size;
    Nanos born;
    StackId stack;
    std::uint32_t count;
    std::uint8_t slot;
    Space space;
    bool for_tool;  // followed only so that its release is matched
  };
  using Blocks = AddressMap<Block>;

  void allocate(Blocks& blocks, const Allocation& event);
  void release(Blocks& blocks, std::uint64_t address, const Moment& moment, Space space);
  void publish_release(const Block& block, const Moment& moment, BlockReleased::How how) const;

  const EventBus& bus_;
  Blocks host_;
  Blocks tensors_;
};

}  // namespace layertrace::derive
