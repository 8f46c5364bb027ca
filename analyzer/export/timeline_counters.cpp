// Memory in each space, and what was sampled of the system and the GPUs.

#include "analyzer/derive/blocks.h"
#include "analyzer/export/timeline.h"
#include "analyzer/model/memory_events.h"
#include "analyzer/model/system_events.h"

namespace layertrace::exports {
namespace {

/// A heap can change every 50 ns, which no viewer could load. Of each such interval only the highest and the last
/// values are written, so every peak is still exact.
constexpr Nanos kResolution = 100'000;

class Counter {
 public:
  Counter(Timeline& timeline, Track track) : timeline_(timeline), track_(std::move(track)) {}

  void set(Nanos time, double value) {
    const Nanos from = timeline_.context().window.from;
    const Point point{std::max(time, from), value};
    if (time < from) {
      highest_ = last_ = point;
    } else if (!is_pending_ || time - interval_start_ >= kResolution) {
      flush();
      highest_ = last_ = point;
    } else {
      if (value > highest_.value) highest_ = point;
      last_ = point;
      return;
    }
    interval_start_ = point.time;
    is_pending_ = true;
  }

  void flush() {
    if (!std::exchange(is_pending_, false)) return;
    if (track_.id == 0) track_ = timeline_.declare(track_);
    if (highest_.value != last_.value) timeline_.writer().count(track_, highest_.time, highest_.value);
    timeline_.writer().count(track_, last_.time, last_.value);
  }

 private:
  struct Point {
    Nanos time = 0;
    double value = 0;
  };

  Timeline& timeline_;
  Track track_;
  Point highest_;
  Point last_;
  Nanos interval_start_ = 0;
  bool is_pending_ = false;
};

class Counters {
 public:
  explicit Counters(Timeline& timeline) : timeline_(timeline) {
    EventBus& bus = timeline.context().bus;
    bus.on<derive::BlockAllocated>(
        [this](const derive::BlockAllocated& block) { change(block.space, block.time, block.size); });
    bus.on<derive::BlockReleased>([this](const derive::BlockReleased& block) {
      if (block.how != derive::BlockReleased::How::kLostFromSight) change(block.space, block.time, -block.size);
    });
    bus.on<PoolLevel>([this](const PoolLevel& level) {
      const Track& gpu = timeline_.gpu(level.device);
      counter(gpu, "pool used", Unit::kBytes).set(level.time, static_cast<double>(level.used));
      counter(gpu, "pool reserved", Unit::kBytes).set(level.time, static_cast<double>(level.reserved));
    });
    bus.on(this, &Counters::on_system);
    bus.on(this, &Counters::on_gpu);
    bus.on<ProcessEnded>([this](const ProcessEnded& /*event*/) {
      for (auto& [key, own] : counters_) own.flush();
      counters_.clear();
      spaces_ = {};
      last_sample_.reset();
    });
  }

 private:
  struct Level {
    Counter* counter = nullptr;
    std::uint64_t bytes = 0;
  };

  Counter& counter(const Track& parent, const std::string& name, Unit unit) {
    Track track = Timeline::child_of(parent, Track::Kind::kCounter, name);
    track.unit = unit;
    return counters_.try_emplace({parent.id, name}, timeline_, std::move(track)).first->second;
  }

  std::string name_of(Space space) const {
    const Process& process = timeline_.process();
    std::string name = fmt::format("{} memory", kSpaceNames[index_of(space)]);
    if (process.stretch.began == Edge::kSkipped)
      name += fmt::format(" allocated since {:.3f} s", static_cast<double>(process.start) / 1e9);
    if (space == Space::kHost && process.heap_sample_bytes != 0) name += " (estimated)";
    return name;
  }

  /// A release wraps round.
  void change(Space space, Nanos time, std::uint64_t bytes) {
    Level& level = spaces_[index_of(space)];
    if (level.counter == nullptr) {
      level.counter = &counter(timeline_.process_track(), name_of(space), Unit::kBytes);
    }
    level.counter->set(time, static_cast<double>(level.bytes += bytes));
  }

  void note(const Track& parent, const std::string& name, Unit unit, Nanos time, Reading reading, double scale = 1) {
    if (reading) counter(parent, name, unit).set(time, static_cast<double>(*reading) * scale);
  }

  void on_system(const SystemSample& sample) {
    const Track& process = timeline_.process_track();
    note(process, "resident memory", Unit::kBytes, sample.time, sample.rss_bytes);
    note(process, "threads", Unit::kCount, sample.time, sample.threads);
    const std::optional<SystemSample> earlier = std::exchange(last_sample_, sample);
    if (!earlier || sample.time - earlier->time < kResolution) return;
    // A rate holds from the sample before.
    const ProcessCounters added = sample.counters.since(earlier->counters);
    const double per_second = 1e9 / static_cast<double>(sample.time - earlier->time);
    if (added.user_ns && added.system_ns)
      note(process, "CPUs busy", Unit::kRatio, earlier->time, *added.user_ns + *added.system_ns, per_second / 1e9);
    note(process, "storage reads", Unit::kBytesPerSecond, earlier->time, added.storage_read_bytes, per_second);
  }

  void on_gpu(const GpuSample& sample) {
    const Track& gpu = timeline_.gpu(sample.device);
    note(gpu, "kernel utilization", Unit::kShare, sample.time, sample.kernel_percent);
    note(gpu, "memory utilization", Unit::kShare, sample.time, sample.memory_percent);
    note(gpu, "memory used by all processes", Unit::kBytes, sample.time, sample.used_bytes);
    note(gpu, "power", Unit::kWatts, sample.time, sample.milliwatts, 1e-3);
  }

  Timeline& timeline_;
  std::map<std::pair<std::uint64_t, std::string>, Counter> counters_;
  std::array<Level, kSpaceNames.size()> spaces_;
  std::optional<SystemSample> last_sample_;
};

}  // namespace

void add_counters(Timeline& timeline) { timeline.add_part<Counters>(); }

}  // namespace layertrace::exports
