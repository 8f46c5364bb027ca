#include <map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/gpu_facts.h"
#include "analyzer/model/event_names.h"

namespace layertrace::analysis {
namespace {

struct Flow {
  void add(const GpuWork& copy) {
    bytes += copy.bytes;
    if (!copy.duration) return;
    timed_bytes += copy.bytes;
    time = time.value_or(0) + *copy.duration;
  }

  Cell speed() const { return ratio(static_cast<double>(timed_bytes) * 1e9, time.value_or(0)); }

  std::uint64_t bytes = 0;
  std::uint64_t timed_bytes = 0;
  std::optional<Nanos> time;
};

struct Tally {
  std::uint64_t calls = 0;
  std::optional<Nanos> call_time;
  Flow all;
  Flow pinned;
  Flow pageable;
};

class CopyAnalysis final : public Analysis {
 public:
  explicit CopyAnalysis(const Context& context) : context_(context) {
    context.bus.on<CopyCall>([this](const CopyCall& copy) {
      if (context_.covers(copy.time)) count(copy.direction, copy.duration).all.bytes += copy.bytes;
    });
    context.bus.on(this, &CopyAnalysis::on_work);
  }

  void finish(Output& output) override {
    using Row = decltype(copies_)::value_type;
    const auto bytes = [](Flow Tally::*flow) {
      return [flow](const Row& row) {
        return null_unless(row.second.pinned.bytes + row.second.pageable.bytes != 0, (row.second.*flow).bytes);
      };
    };
    const auto speed = [](Flow Tally::*flow) { return [flow](const Row& row) { return (row.second.*flow).speed(); }; };
    output.tables.push_back(make_table<Row>(
        "copies", "CUDA copies in each direction.", copies_,
        {{"direction", Unit::kText, "Without CUPTI it is as the call states it, and unspecified for cudaMemcpyDefault.",
          [&](const Row& row) { return kCopyDirectionNames[index_of(row.first)]; }},
         {"calls", Unit::kCount, "Copies made.", [](const Row& row) { return row.second.calls; }},
         {"total_bytes", Unit::kBytes, "Their sizes.", [](const Row& row) { return row.second.all.bytes; }},
         {"call_ns", Unit::kNanos, "Host time in the calls, which for an asynchronous copy is not the copy's time.",
          [](const Row& row) { return row.second.call_time; }},
         {"total_ns", Unit::kNanos, "The sum of their durations on the GPU.",
          [](const Row& row) { return row.second.all.time; }},
         {"bytes_per_s", Unit::kBytesPerSecond, "The bytes of those that were timed, over total_ns.",
          speed(&Tally::all)},
         {"pinned_bytes", Unit::kBytes, "Those to or from pinned host memory.", bytes(&Tally::pinned)},
         {"pinned_bytes_per_s", Unit::kBytesPerSecond, "Their speed.", speed(&Tally::pinned)},
         {"pageable_bytes", Unit::kBytes, "Those to or from ordinary host memory.", bytes(&Tally::pageable)},
         {"pageable_bytes_per_s", Unit::kBytesPerSecond, "Their speed.", speed(&Tally::pageable)}}));
  }

 private:
  Tally& count(CopyDirection direction, std::optional<Nanos> call_duration) {
    Tally& tally = copies_[direction];
    ++tally.calls;
    if (call_duration) tally.call_time = tally.call_time.value_or(0) + *call_duration;
    return tally;
  }

  void on_work(const derive::PlacedWork& placed) {
    const GpuWork& copy = placed.work;
    if (copy.kind != WorkKind::kCopy || !context_.covers(copy.time)) return;
    Tally& tally = count(copy.direction, placed.launch_duration);
    tally.calls += copy.copies - 1;
    tally.all.add(copy);
    if (copy.host_memory == HostMemory::kPinned) tally.pinned.add(copy);
    if (copy.host_memory == HostMemory::kPageable) tally.pageable.add(copy);
  }

  Context context_;
  std::map<CopyDirection, Tally> copies_;
};

}  // namespace

std::unique_ptr<Analysis> make_copies(const Context& context) { return std::make_unique<CopyAnalysis>(context); }

}  // namespace layertrace::analysis
