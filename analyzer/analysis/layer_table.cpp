#include "analyzer/analysis/layer_table.h"

#include <algorithm>
#include <cmath>

#include "analyzer/derive/tensor_text.h"

namespace layertrace::analysis {
namespace {

using Row = LayerRow;
using Columns = std::vector<ColumnOf<Row>>;
using Amount = LayerArithmetic::Amount;

auto percentile(unsigned percent) {
  return [percent](const Row& row) { return row.times.latencies.percentile(percent); };
}

Cell share(std::optional<double> part, std::optional<double> whole) {
  return part && whole ? ratio(*part, *whole) : Cell();
}

const char* source_of(const derive::Layer& layer, const derive::RangeTree& tree) {
  if (layer.only_gathers() || tree[layer.range].inference) return "inferred";
  const std::string_view domain = tree.domain_of(layer.range);
  return tree[layer.range].is_scope || domain == kModuleDomain || domain == kOperatorDomain ? "engine" : "annotation";
}

Columns place_columns(const derive::RangeTree& tree) {
  static constexpr std::array kKinds{"model", "block", "group", "op"};
  return {
      {"path", Unit::kText, "The names from the top, joined by slashes, less what repeats a parent's. Unique.",
       &Row::path},
      {"parent", Unit::kText, "The parent's path, or null at the top.",
       [](const Row& row) { return row.parent == nullptr ? Cell() : Cell(row.parent->path); }},
      {"name", Unit::kText, "Its own name, in full. A * stands for a number that varies.", &Row::name},
      {"domain", Unit::kText, "Its NVTX domain, or null for the default one; or pass, module or operator.",
       [&](const Row& row) { return null_if_empty(tree.catalog()[row.layer->domain]); }},
      {"kind", Unit::kText, "block (one of a stack), model (a pass, or at the top with blocks), group or op (a leaf).",
       [](const Row& row) { return kKinds[index_of(row.layer->kind)]; }},
      {"index", Unit::kId, "Its place among its siblings, by first appearance, from 0.", &Row::index},
      {"depth", Unit::kId, "The number of its ancestors.", &Row::depth},
      {"source", Unit::kText, "The evidence for it: annotation, engine or inferred.",
       [&](const Row& row) { return source_of(*row.layer, tree); }}};
}

Columns host_columns(const LayerRows& layers) {
  return {{"calls", Unit::kCount, "Times entered, by the host or by the replay of a CUDA graph.",
           [](const Row& row) { return null_unless(!row.layer->only_gathers(), row.times.calls + row.gpu.replays); }},
          {"partial_calls", Unit::kCount,
           "Calls cut off by the capture or the window. They count in totals, not in percentiles.",
           [](const Row& row) { return row.times.unfinished; }},
          {"total_ns", Unit::kNanos, "Host time inside it, less the recorder's pauses. Null if no call was timed.",
           [](const Row& row) { return null_unless(row.is_timed, row.times.total); }},
          {"self_ns", Unit::kNanos, "Host time inside it and inside none of its timed children.",
           [](const Row& row) { return null_unless(row.is_timed && !row.is_unprofiled, row.times.self); }},
          {"share", Unit::kShare,
           "total_ns over that of all top-level layers. A model's profiled runs stand for its unprofiled ones.",
           [&](const Row& row) {
             const double total = static_cast<double>(row.times.total) * row.stands_for;
             return null_unless(row.is_timed && !row.is_unprofiled, ratio(total, layers.whole.times.total));
           }},
          {"p50_ns", Unit::kNanos, "The median call on the host.", percentile(50)},
          {"p99_ns", Unit::kNanos, "The 99th percentile of calls.", percentile(99)},
          {"max_ns", Unit::kNanos, "The longest call.", percentile(100)},
          {"percentiles_exact", Unit::kFlag, "False beyond 4,096 calls, when they are estimates within 0.4%.",
           [](const Row& row) { return row.times.latencies.exact(); }}};
}

Columns gpu_columns(const LayerRows& layers, const derive::RangeTree& tree) {
  using Gpu = LayerGpuWork::Figures;
  // An untimed layer's kernels ran, but may not have been told from the rest.
  const auto is_known = [&layers](const Row& row) { return layers.has_gpu && (row.is_timed || row.gpu.kernels != 0); };
  const auto of_gpu = [&](auto Gpu::*member) {
    return [is_known, member](const Row& row) { return null_unless(is_known(row), row.gpu.*member); };
  };
  return {
      {"kernel_ns", Unit::kNanos, "The sum of the durations of the kernels launched inside it, whenever they ran.",
       of_gpu(&Gpu::kernel_time)},
      {"gpu_ns", Unit::kNanos, "The union of those kernels, and of its copies and sets.",
       [is_known](const Row& row) { return null_unless(is_known(row), row.gpu.busy.total()); }},
      {"flops", Unit::kFlops, "Of all its calls: as an engine gives them, or of library calls whose shapes were seen.",
       [](const Row& row) { return large_count(row.arithmetic.flops.total()); }},
      {"flops_coverage", Unit::kShare, "The part of kernel_ns that such library calls account for.",
       [](const Row& row) { return ratio(row.gpu.kernel_time_with_flops, row.gpu.kernel_time); }},
      {"kernels", Unit::kCount, "Kernels run.", of_gpu(&Gpu::kernels)},
      {"copy_ns", Unit::kNanos, "The sum of its copies' durations.", of_gpu(&Gpu::copy_time)},
      {"replays", Unit::kCount, "Those of its calls that were a graph's, and took no host time.",
       of_gpu(&Gpu::replays)},
      {"mean_kernel_ns", Unit::kNanos, "kernel_ns for each call, other than those that only captured a graph.",
       [is_known](const Row& row) {
         return is_known(row) ? Cell(mean(row.gpu.kernel_time, row.times.followed_to_gpu + row.gpu.replays)) : Cell();
       }},
      {"confidence", Unit::kShare, "A score for one found in the order of launches, from 0 to 1; not a probability.",
       [&](const Row& row) {
         const std::optional<derive::Inference>& inference = tree[row.layer->range].inference;
         return inference ? rounded(inference->confidence) : Cell();
       }},
      {"example", Unit::kText, "The first kernel of an inferred operator.",
       [&](const Row& row) {
         const std::optional<derive::Inference>& inference = tree[row.layer->range].inference;
         return inference ? null_if_empty(inference->example) : Cell();
       }},
      {"collective_ns", Unit::kNanos, "The part of kernel_ns in collectives, which wait for other ranks.",
       of_gpu(&Gpu::collective_time)}};
}

Columns model_columns(const derive::RangeTree& tree) {
  const auto parameters = [](const Row& row) {
    return row.weights ? std::optional(static_cast<double>(row.weights->parameters)) : std::nullopt;
  };
  return {{"type", Unit::kText, "A module's class or an operator's kind: Linear, MUL_MAT.",
           [&](const Row& row) { return null_if_empty(tree.type_of(row.layer->range)); }},
          {"parameters", Unit::kCount, "Elements in its weights and those inside it. A shared weight counts once.",
           [=](const Row& row) { return large_count(parameters(row)); }},
          {"parameters_share", Unit::kShare, "Those over its model's.",
           [=](const Row& row) { return share(parameters(row), parameters(*row.model)); }},
          {"weight_bytes", Unit::kBytes, "The size of those weights.",
           [](const Row& row) { return row.weights ? Cell(row.weights->bytes) : Cell(); }},
          {"weight_types", Unit::kText, "Their types, the one with the most parameters first.",
           [](const Row& row) { return row.weights ? null_if_empty(row.weights->types) : Cell(); }},
          {"input_shapes", Unit::kText, "Its commonest inputs: f32[1,64,768] i64[1,64].",
           [](const Row& row) { return null_if_empty(row.tensors.inputs); }},
          {"output_shapes", Unit::kText, "Its commonest outputs.",
           [](const Row& row) { return null_if_empty(row.tensors.outputs); }},
          {"shapes_vary", Unit::kFlag, "Whether some call had others.",
           [](const Row& row) {
             return null_unless(!row.tensors.inputs.empty() || !row.tensors.outputs.empty(), row.tensors.vary);
           }},
          {"input_element_bytes", Unit::kBytes, "The size of an element of the first input.",
           [](const Row& row) { return derive::element_bytes(row.tensors.inputs); }},
          {"output_element_bytes", Unit::kBytes, "The same for the first output.",
           [](const Row& row) { return derive::element_bytes(row.tensors.outputs); }}};
}

Cell for_each_call(const Row& row, const Amount& amount) {
  const std::uint64_t calls = amount.calls != 0 ? amount.calls : row.times.calls - row.times.captured + row.gpu.replays;
  if (!amount.known || calls == 0) return {};
  return large_count(std::round(*amount.known / static_cast<double>(calls)));
}

/// Then its arithmetic may have been done by kernels that went to another layer.
bool is_among_kernels(const Row& row) {
  return row.gpu.kernels != 0 || row.times.captured != 0 || (row.parent != nullptr && is_among_kernels(*row.parent));
}

Cell for_each_second(const Row& row, const Amount& amount, const LayerRows& layers) {
  if (!amount.known || layers.misses_gpu_work) return {};
  const bool is_of_all_calls =
      amount.calls == 0 ? !amount.is_partial : amount.calls == row.times.calls + row.gpu.replays;
  if (is_among_kernels(row)) return null_unless(is_of_all_calls, ratio(*amount.known * 1e9, row.gpu.busy.total()));
  if (amount.calls != 0) return ratio(*amount.known * 1e9, amount.time.value_or(0));
  return null_unless(is_of_all_calls && row.times.untimed == 0, ratio(*amount.known * 1e9, row.times.total));
}

Columns work_columns(const LayerRows& layers) {
  const auto flops_share = [](const Row& row) {
    return share(row.arithmetic.flops.total(), row.model->arithmetic.flops.total());
  };
  return {{"macs", Unit::kCount, "Multiply-adds, of all its calls: half of flops.",
           [](const Row& row) {
             const std::optional<double> flops = row.arithmetic.flops.total();
             return flops ? large_count(*flops / 2) : Cell();
           }},
          {"macs_share", Unit::kShare, "Those over its model's.", flops_share},
          {"flops_share", Unit::kShare, "The same, for flops.", flops_share},
          {"mean_flops", Unit::kFlops, "For each call whose work is known.",
           [](const Row& row) { return for_each_call(row, row.arithmetic.flops); }},
          {"flops_per_s", Unit::kFlopsPerSecond, "Over gpu_ns if it ran kernels, or else over those calls' host time.",
           [&](const Row& row) { return for_each_second(row, row.arithmetic.flops, layers); }},
          {"touched_bytes", Unit::kBytes, "The inputs, weights and outputs of all its operations, by their shapes.",
           [](const Row& row) { return large_count(row.arithmetic.bytes.total()); }},
          {"bytes_per_s", Unit::kBytesPerSecond, "Those over the same time. It takes no account of caches.",
           [&](const Row& row) { return for_each_second(row, row.arithmetic.bytes, layers); }}};
}

Nanos host_only(const Row& row) { return std::max<Nanos>(row.times.total - row.overlap.overlap, 0); }
Nanos waiting(const Row& row) { return std::clamp<Nanos>(row.overlap.waited, 0, host_only(row)); }

Columns latency_columns(const LayerRows& layers) {
  return {{"untimed_calls", Unit::kCount, "Calls that an engine told of without their times.",
           [](const Row& row) { return row.times.untimed; }},
          {"mean_ns", Unit::kNanos, "The mean call on the host.",
           [](const Row& row) { return row.times.latencies.mean(); }},
          {"stddev_ns", Unit::kNanos, "The sample standard deviation of calls.",
           [](const Row& row) { return row.times.latencies.deviation(); }},
          {"min_ns", Unit::kNanos, "The shortest call.", percentile(0)},
          {"p95_ns", Unit::kNanos, "The 95th percentile of calls.", percentile(95)},
          {"active_ns", Unit::kNanos, "While the host was in it or its GPU work ran. The next four add up to this.",
           [](const Row& row) { return null_unless(row.is_timed, host_only(row) + row.gpu.busy.total()); }},
          {"active_gpu_ns", Unit::kNanos, "While one of its kernels ran.",
           [&](const Row& row) { return null_unless(row.is_timed && layers.has_gpu, row.gpu.computing.total()); }},
          {"active_copy_ns", Unit::kNanos, "Of the rest, while one of its copies or sets ran.",
           [&](const Row& row) {
             return null_unless(row.is_timed && layers.has_gpu, row.gpu.busy.total() - row.gpu.computing.total());
           }},
          {"active_wait_ns", Unit::kNanos, "Of the rest, in a call that waits for the GPU or for a file.",
           [&](const Row& row) { return null_unless(row.is_timed && layers.sees_waits, waiting(row)); }},
          {"active_cpu_ns", Unit::kNanos, "The remainder, which is the host's alone.",
           [](const Row& row) { return null_unless(row.is_timed, host_only(row) - waiting(row)); }}};
}

Cell bottleneck_of(const Row& row, const LayerRows& layers) {
  if (layers.misses_gpu_work || (!row.is_timed && row.gpu.kernels == 0)) return {};
  const auto rate = [&](const Amount& amount) {
    const Cell cell = for_each_second(row, amount, layers);
    return cell.is_null() ? std::nullopt : std::optional(cell.number());
  };
  const LayerBottleneck::Evidence evidence{.kernels = row.gpu.computing.total(),
                                           .copies = row.gpu.busy.total() - row.gpu.computing.total(),
                                           .waiting = waiting(row),
                                           .host_alone = host_only(row) - waiting(row),
                                           .host_total = row.times.total,
                                           .flops_per_s = rate(row.arithmetic.flops),
                                           .bytes_per_s = rate(row.arithmetic.bytes),
                                           .run_has_gpu_work = layers.whole.bottleneck.pieces != 0};
  return null_if_empty(LayerBottleneck::verdict(row.bottleneck, evidence, layers.cpu));
}

Columns memory_columns() {
  using Usage = LayerMemory::Usage;
  const auto figure = [](Space space, auto Usage::*member) {
    return [=](const Row& row) {
      const std::optional<Usage>& usage = row.memory[index_of(space)];
      return usage && row.is_timed ? Cell((*usage).*member) : Cell();
    };
  };
  return {{"heap_allocated_bytes", Unit::kBytes,
           "What its thread took from malloc and new in all its calls. See memory.sample_bytes.",
           figure(Space::kHost, &Usage::allocated)},
          {"heap_peak_bytes", Unit::kBytes,
           "The most by which one call raised what the thread held. Null if the heap was sampled.",
           figure(Space::kHost, &Usage::peak)},
          {"tensor_allocated_bytes", Unit::kBytes, "The same for tensors, which are cut from the heap or the device.",
           figure(Space::kTensor, &Usage::allocated)},
          {"tensor_peak_bytes", Unit::kBytes, "Their peak.", figure(Space::kTensor, &Usage::peak)},
          {"device_allocated_bytes", Unit::kBytes, "The same for cudaMalloc and its like.",
           figure(Space::kDevice, &Usage::allocated)},
          {"device_peak_bytes", Unit::kBytes, "Their peak.", figure(Space::kDevice, &Usage::peak)}};
}

}  // namespace

Table make_layers_table(const LayerRows& layers, const derive::RangeTree& tree) {
  Columns columns;
  for (const Columns& more : {place_columns(tree), host_columns(layers), gpu_columns(layers, tree), model_columns(tree),
                              work_columns(layers), latency_columns(layers), memory_columns()})
    columns.insert(columns.end(), more.begin(), more.end());
  columns.push_back({"bottleneck", Unit::kText,
                     "Inferred: compute, memory_bandwidth, copy, launch, synchronization, host or io.",
                     [&](const Row& row) { return bottleneck_of(row, layers); }});
  columns.push_back(
      {"stands_for", Unit::kRatio,
       "The time of all its model's runs over that of the profiled ones. Null unless some were unprofiled.",
       [](const Row& row) { return null_unless(row.stands_for != 1, row.stands_for); }});
  return make_table<Row>("layers", "Each node of the layer tree, summed over steps, threads and processes.",
                         layers.rows, columns);
}

}  // namespace layertrace::analysis
