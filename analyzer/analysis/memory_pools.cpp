// Allocators that take device memory in bulk and hand it out in pieces.

#include <algorithm>
#include <map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/blocks.h"
#include "analyzer/model/memory_events.h"

namespace layertrace::analysis {
namespace {

enum class PoolKind { kPyTorch, kCuda };

struct Pool {
  const Process* process;
  PoolKind kind;
  std::uint32_t device;

  // Now.
  std::uint64_t used = 0;
  std::uint64_t reserved = 0;
  std::uint64_t split = 0;  // free in segments that hold a tensor
  bool level_is_known = false;
  bool segments_are_known = true;

  // In the window.
  std::optional<Nanos> peak_time;
  std::uint64_t peak_used = 0;
  std::uint64_t peak_reserved = 0;
  std::uint64_t split_at_peak = 0;
  std::uint64_t growths = 0;
  std::uint64_t growths_with_room = 0;
  std::uint64_t grown_with_room = 0;
};

struct Segment {
  std::uint64_t idle() const { return used == 0 ? 0 : size - used; }

  std::uint64_t size;
  std::uint64_t used = 0;
  Pool* pool = nullptr;  // PyTorch's once a tensor is seen in it, or CUDA's if it is a block of that
};

class PoolAnalysis final : public Analysis {
 public:
  explicit PoolAnalysis(const Context& context) : context_(context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { process_ = &event.process; });
    context.bus.on(this, &PoolAnalysis::on_level);
    context.bus.on(this, &PoolAnalysis::on_device_allocation);
    context.bus.on(this, &PoolAnalysis::on_process_end);
    context.bus.on<derive::BlockReleased>({Space::kDevice}, [this](const auto& block) { on_device_release(block); });
  }

  void finish(Output& output) override {
    std::erase_if(finished_, [](const Pool& pool) { return !pool.peak_time; });
    const auto of_pytorch = [](auto figure) {
      return
          [figure](const Pool& row) { return null_unless(row.kind == PoolKind::kPyTorch, std::invoke(figure, row)); };
    };
    output.tables.push_back(make_table<Pool>(
        "memory_pools", "Each pool of device memory in each process. CUDA does not tell what its own reserve.",
        finished_,
        {{"pid", Unit::kId, "The process.", [](const Pool& row) { return row.process->pid; }},
         {"pool", Unit::kText, "pytorch (its caching allocator) or cuda (all of cudaMallocAsync's together).",
          [](const Pool& row) { return row.kind == PoolKind::kPyTorch ? "pytorch" : "cuda"; }},
         {"device", Unit::kId, "The GPU's number.", &Pool::device},
         {"peak_used_bytes", Unit::kBytes, "The most that it had handed out, even before an imported trace began.",
          &Pool::peak_used},
         {"peak_ns", Unit::kNanos, "When, since the capture began.", &Pool::peak_time},
         {"peak_reserved_bytes", Unit::kBytes, "The most that it held of the device.",
          of_pytorch(&Pool::peak_reserved)},
         {"efficiency", Unit::kShare, "peak_used_bytes over peak_reserved_bytes.",
          of_pytorch([](const Pool& row) { return ratio(row.peak_used, row.peak_reserved); })},
         {"unused_bytes", Unit::kBytes, "Their difference: reserved, and never needed at once.",
          of_pytorch([](const Pool& row) { return row.peak_reserved - row.peak_used; })},
         {"fragmented_bytes", Unit::kBytes,
          "Free at peak_ns in segments that held a tensor, and so could not be given back. Null if any was not seen.",
          of_pytorch([](const Pool& row) { return null_unless(row.segments_are_known, row.split_at_peak); })},
         {"growths", Unit::kCount, "Times that it took more of the device.", of_pytorch(&Pool::growths)},
         {"growths_with_room", Unit::kCount, "Those at which it had enough bytes free, but in no piece that would do.",
          of_pytorch(&Pool::growths_with_room)},
         {"grown_with_room_bytes", Unit::kBytes, "What it took at those.", of_pytorch(&Pool::grown_with_room)}}));
  }

 private:
  Pool& pool_of(PoolKind kind, std::uint32_t device) {
    const bool starts_empty = !process_->has_unseen_past();
    return pools_.try_emplace({kind, device}, Pool{process_, kind, device, 0, 0, 0, starts_empty}).first->second;
  }

  /// Call before and after each change, since the window may open at the peak.
  void note_peak(Pool& pool, Nanos time) const {
    if (!context_.covers(time)) return;
    pool.peak_reserved = std::max({pool.peak_reserved, pool.reserved, pool.used});
    if (pool.used <= pool.peak_used) return;
    pool.peak_used = pool.used;
    pool.split_at_peak = pool.split;
    pool.peak_time = time;
  }

  void before_change(Pool& pool, Nanos time) const { note_peak(pool, std::min(time, context_.window.from)); }

  void on_level(const PoolLevel& level) {
    Pool& pool = pool_of(PoolKind::kPyTorch, level.device);
    before_change(pool, level.time);
    if (context_.covers(level.time) && pool.level_is_known && level.reserved > pool.reserved) {
      ++pool.growths;
      if (level.used > pool.used && level.used <= pool.reserved) {
        ++pool.growths_with_room;
        pool.grown_with_room += level.reserved - pool.reserved;
      }
    }
    pool.used = level.used;
    pool.reserved = level.reserved;
    pool.level_is_known = true;
    if (pool.segments_are_known) pool.segments_are_known = place_tensor(pool, level);
    note_peak(pool, level.time);
  }

  /// False if no segment was seen to hold it, as with expandable segments.
  bool place_tensor(Pool& pool, const PoolLevel& level) {
    const auto after = segments_.upper_bound(level.address);
    if (after == segments_.begin()) return false;
    auto& [start, segment] = *std::prev(after);
    const std::uint64_t used = segment.used + level.change;
    if (level.address - start >= segment.size || used > segment.size) return false;
    if (segment.pool != nullptr && segment.pool != &pool) return false;
    pool.split -= segment.idle();
    segment = {segment.size, used, &pool};
    pool.split += segment.idle();
    return true;
  }

  void on_device_allocation(const CudaAllocation& block) {
    if (block.space != Space::kDevice) return;
    Segment& segment = segments_[block.address] = {block.size};
    addresses_.emplace(std::pair(block.time, block.size), block.address);
    // CUPTI gives every other block its context.
    if (block.context != 0 || !process_->recorded.gpu || process_->gpu.stopped.value_or(block.time) < block.time)
      return;
    segment.pool = &pool_of(PoolKind::kCuda, block.device);
    segment.pool->used += block.size;
    note_peak(*segment.pool, block.time);
  }

  void on_device_release(const derive::BlockReleased& block) {
    const auto address = addresses_.extract({block.born, block.size});
    const auto entry = address ? segments_.extract(address.mapped()) : decltype(segments_)::node_type();
    Pool* pool = entry ? entry.mapped().pool : nullptr;
    if (pool == nullptr) return;
    before_change(*pool, block.time);
    if (pool->kind == PoolKind::kCuda) pool->used -= block.size;
    pool->split -= entry.mapped().idle();
  }

  void on_process_end(const ProcessEnded& /*event*/) {
    for (auto& [key, pool] : pools_) {
      note_peak(pool, context_.window.from);
      finished_.push_back(pool);
    }
    pools_.clear();
    segments_.clear();
    addresses_.clear();
  }

  Context context_;
  std::vector<Pool> finished_;

  // Of the current process.
  const Process* process_ = nullptr;
  std::map<std::pair<PoolKind, std::uint32_t>, Pool> pools_;
  std::map<std::uint64_t, Segment> segments_;                                // every block of the device, by address
  std::multimap<std::pair<Nanos, std::uint64_t>, std::uint64_t> addresses_;  // by birth and size, as releases name them
};

}  // namespace

std::unique_ptr<Analysis> make_memory_pools(const Context& context) { return std::make_unique<PoolAnalysis>(context); }

}  // namespace layertrace::analysis
