#include <fmt/format.h>

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/gpu_usage.h"
#include "analyzer/derive/by_gpu.h"
#include "analyzer/derive/gpu_model.h"

namespace layertrace::analysis {
namespace {

struct Sample {
  std::optional<std::int64_t> pid;
  GpuSample values;
};

Cell scaled(std::optional<std::int64_t> value, double divisor) { return value ? ratio(*value, divisor) : Cell(); }

class DeviceAnalysis final : public Analysis {
 public:
  explicit DeviceAnalysis(const Context& context) : context_(context) {
    for (const Process* process : context.processes) {
      for (const auto& [index, device] : process->gpu.devices) {
        GpuUsage& usage = usages_.of(*process, index);
        usage.users += device.used ? 1 : 0;
        usage.traced = usage.traced || process->recorded.gpu;
        if (usage.device.multiprocessors == 0) usage.device = device;
      }
    }
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { process_ = &event.process; });
    context.bus.on<derive::GivenPeaks>([this](const derive::GivenPeaks& peaks) { given_ = peaks.gpu; });
    context.bus.on<GpuWork>([this](const GpuWork& work) {
      if (context_.covers(work.time)) usages_.of(*process_, work.device).add(work);
    });
    context.bus.on<GpuSample>([this](const GpuSample& sample) {
      if (!context_.covers(sample.time)) return;
      usages_.of(*process_, sample.device).add(sample);
      samples_.push_back({process_->pid, sample});
    });
  }

  void finish(Output& output) override {
    output.tables.push_back(devices());
    output.tables.push_back(samples());
  }

 private:
  Table devices() {
    using Row = GpuUsage*;
    std::vector<Row> rows;
    rows.reserve(usages_.all().size());
    for (GpuUsage& usage : usages_.all()) rows.push_back(&usage);
    const auto property = [](std::uint64_t Device::*member) {
      return [member](Row row) { return null_unless(row->device.*member != 0, row->device.*member); };
    };
    const auto count = [](WorkKind kind) {
      return [kind](Row row) { return null_unless(row->traced, row->counts[index_of(kind)]); };
    };
    const auto time = [](WorkKind kind) {
      return [kind](Row row) { return null_unless(row->traced, row->times[index_of(kind)]); };
    };
    const auto span = [](Row row) { return row->last_end - row->first_start.value_or(0); };
    using derive::GpuModel;
    const auto model = [this](Row row) { return GpuModel(row->device, given_); };
    const auto figure = [&](auto GpuModel::*member) {
      return [&, member](Row row) { return Cell(model(row).*member); };
    };
    const auto word = [&](std::string_view GpuModel::*member) {
      return [&, member](Row row) { return null_if_empty(model(row).*member); };
    };
    return make_table<Row>(
        "devices", "Each GPU that a process could see.", rows,
        {{"name", Unit::kText, "The model.", [](Row row) { return null_if_empty(row->device.name); }},
         {"busy_ns", Unit::kNanos, "The union of its kernels, copies and sets.",
          [](Row row) { return null_unless(row->traced, row->busy_time()); }},
         {"span_ns", Unit::kNanos, "From its first work to its last. Null if it had none.",
          [&](Row row) { return null_unless(row->first_start.has_value(), span(row)); }},
         {"busy_share", Unit::kShare, "busy_ns over span_ns.",
          [&](Row row) { return ratio(row->busy_time(), span(row)); }},
         {"index", Unit::kId, "Its number in the first process that saw it.", &GpuUsage::index},
         {"host", Unit::kText, "Its machine.", [](Row row) { return null_if_empty(row->process->host); }},
         {"uuid", Unit::kText, "As nvidia-smi -L gives it.", [](Row row) { return null_if_empty(row->device.uuid); }},
         {"processes", Unit::kCount, "Those that used it.",
          [](Row row) { return null_unless(row->traced, row->users); }},
         {"kernels", Unit::kCount, "Kernels run.", count(WorkKind::kKernel)},
         {"kernel_ns", Unit::kNanos, "The sum of their durations.", time(WorkKind::kKernel)},
         {"copies", Unit::kCount, "Copies made.", count(WorkKind::kCopy)},
         {"copy_ns", Unit::kNanos, "The sum of theirs.", time(WorkKind::kCopy)},
         {"sets", Unit::kCount, "Memory sets.", count(WorkKind::kSet)},
         {"set_ns", Unit::kNanos, "The sum of theirs.", time(WorkKind::kSet)},
         {"set_bytes", Unit::kBytes, "Their sizes.", [](Row row) { return null_unless(row->traced, row->set_bytes); }},
         {"compute_capability", Unit::kText, "Such as 9.0.",
          [](Row row) {
            return null_unless(row->device.compute_major != 0,
                               fmt::format("{}.{}", row->device.compute_major, row->device.compute_minor));
          }},
         {"multiprocessors", Unit::kCount, "SMs.", property(&Device::multiprocessors)},
         {"clock_hz", Unit::kCount, "The nominal rate of its cores.", property(&Device::clock_hz)},
         {"memory_bytes", Unit::kBytes, "Its memory.", property(&Device::memory_bytes)},
         {"memory_bytes_per_s", Unit::kBytesPerSecond, "The nominal bandwidth of that.",
          property(&Device::memory_bytes_per_s)},
         {"sampled_utilization", Unit::kShare, "The mean of its gpu_samples, which count every program on it.",
          [](Row row) { return ratio(row->kernel_percent.sum, row->kernel_percent.count * 100); }},
         {"sampled_peak_bytes", Unit::kBytes, "The most memory in use in any of them.",
          [](Row row) { return row->used_bytes.peak; }},
         {"sampled_mean_watts", Unit::kWatts, "Their mean power.",
          [](Row row) { return ratio(row->milliwatts.sum, row->milliwatts.count * 1000); }},
         {"sampled_peak_watts", Unit::kWatts, "Their highest.",
          [](Row row) { return scaled(row->milliwatts.peak, 1000); }},
         {"vendor", Unit::kText, "NVIDIA, AMD or Intel.", word(&GpuModel::vendor)},
         {"has_tensor_cores", Unit::kFlag, "Or AMD's matrix cores.", figure(&GpuModel::has_tensor_cores)},
         {"peak_flops_per_s", Unit::kFlopsPerSecond, "As given, or else of dense 16-bit products on tensor cores.",
          [&](Row row) { return model(row).peak_flops_per_s(); }},
         {"peak_f32_flops_per_s", Unit::kFlopsPerSecond,
          "Without tensor cores. Null if a peak was given, as the next two are.", figure(&GpuModel::f32)},
         {"peak_tf32_flops_per_s", Unit::kFlopsPerSecond, "Of TF32 products.", figure(&GpuModel::tf32)},
         {"peak_f8_flops_per_s", Unit::kFlopsPerSecond, "Of 8-bit floating-point products.", figure(&GpuModel::f8)},
         {"peak_flops_source", Unit::kText, "given, published (by its maker), or properties (its SMs and clock).",
          word(&GpuModel::flops_source)},
         {"peak_bytes_per_s", Unit::kBytesPerSecond, "The bandwidth that operators are held against.",
          figure(&GpuModel::bytes_per_s)},
         {"peak_bytes_source", Unit::kText, "given, properties (memory_bytes_per_s), or published.",
          word(&GpuModel::bytes_source)}});
  }

  Table samples() const {
    return make_table<Sample>(
        "gpu_samples", "Each reading of NVML, four a second. It is of the whole GPU, whoever uses it.", samples_,
        {{"pid", Unit::kId, "The process that took it.", &Sample::pid},
         {"device", Unit::kId, "The GPU's number there.", [](const Sample& row) { return row.values.device; }},
         {"time_ns", Unit::kNanos, "Since the capture began.", [](const Sample& row) { return row.values.time; }},
         {"utilization", Unit::kShare, "Of NVML's last period, the part in which some kernel ran.",
          [](const Sample& row) { return scaled(row.values.kernel_percent, 100); }},
         {"memory_utilization", Unit::kShare, "The part in which its memory was read or written.",
          [](const Sample& row) { return scaled(row.values.memory_percent, 100); }},
         {"used_bytes", Unit::kBytes, "Memory in use.", [](const Sample& row) { return row.values.used_bytes; }},
         {"watts", Unit::kWatts, "Power.", [](const Sample& row) { return scaled(row.values.milliwatts, 1000); }}});
  }

  Context context_;
  derive::Peaks given_;
  const Process* process_ = nullptr;
  derive::ByGpu<GpuUsage> usages_;
  std::vector<Sample> samples_;
};

}  // namespace

std::unique_ptr<Analysis> make_devices(const Context& context) { return std::make_unique<DeviceAnalysis>(context); }

}  // namespace layertrace::analysis
