#include "analyzer/derive/scan_reader.h"

#include "analyzer/derive/leak_scan.h"

namespace layertrace::derive {

ScanReader::ScanReader(EventBus& bus, const HeapLedger& heap, const DeviceLedger& device)
    : bus_(bus), heap_(heap), device_(device) {
  bus.on<ScanWanted>([this](const ScanWanted& event) { wanted_ = event; });
  bus.on<AddressLost>([this](const AddressLost& event) { lost_.push_back(event); });
  bus.on<ScanEnded>([this](const ScanEnded& event) { ended_ = event; });
}

void ScanReader::end_process(const Process& process, bool was_cut) {
  if ((wanted_ && process.stretch.is_last) || ended_) {
    const std::string obstacle = find_obstacle(process, was_cut);
    if (obstacle.empty() && ended_) {
      publish_blocks(*ended_);
    } else {
      bus_.publish(LeakScanMissing{obstacle});
    }
  }
  wanted_.reset();
  ended_.reset();
  lost_ = {};
}

std::string ScanReader::find_obstacle(const Process& process, bool was_cut) const {
  if (wanted_ && !wanted_->refusal.empty()) return wanted_->refusal;
  if (!process.recorded.heap && !process.stretch.left_out.empty()) return "the heap was left out";
  if (!ended_ && process.stretch.is_cut()) return "recording had paused before its exit";
  if (!ended_ && was_cut) return "--to ends before its exit";
  // With a release missing, a lost address could be taken for an older block's.
  if (process.may_lack_events() || (ended_ && ended_->addresses_lost != lost_.size()))
    return "some of its events are missing";
  if (ended_) return {};
  switch (process.ending) {
    case Process::Ending::kExec: return "it became another program, by exec";
    case Process::Ending::kExit: return "it left by _exit or quick_exit, which run no exit handlers";
    default: return "it was killed, or is still running";
  }
}

void ScanReader::publish_blocks(const ScanEnded& scan) const {
  using Among = AddressLost::Among;
  LeakScanFinished finished{scan.threads, scan.read_bytes, scan.duration};
  for (const AddressLost& lost : lost_) {
    std::optional<BlockUnreachable> block = lost.among == Among::kCuda
                                                ? device_.find(lost.address)
                                                : heap_.find(lost.address, lost.among == Among::kGpuTensors);
    if (!block || block->born > scan.time - scan.duration) continue;
    block->directly = lost.directly;
    finished.has_lost_gpu_memory |= lost.among != Among::kHeap;
    bus_.publish(*block);
  }
  bus_.publish(finished);
}

}  // namespace layertrace::derive
