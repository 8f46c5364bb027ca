// The part of a plan that is checked before every pass.

#include <bit>

#include "preload/engines/ggml_plan.h"
#include "preload/engines/ggml_work.h"

namespace layertrace::engines::ggml {
namespace {

/// Lighter than sys::mix, as it is run over every node for every token.
class Digest {
 public:
  void add(std::uint64_t word) { value_ = (std::rotl(value_, 23) ^ word) * 0x9E3779B97F4A7C15ULL; }
  void add(const void* pointer) { add(reinterpret_cast<std::uintptr_t>(pointer)); }
  void add(int low, int high) { add(std::uint64_t{static_cast<unsigned>(high)} << 32U | static_cast<unsigned>(low)); }
  void add_shape(const Tensor& tensor) {
    const auto sizes = std::bit_cast<std::array<std::uint64_t, 4>>(tensor.sizes);
    add(sizes[0] ^ std::rotl(sizes[1], 32));
    add(sizes[2] ^ std::rotl(sizes[3], 28) ^ static_cast<std::uint64_t>(tensor.type) << 56U);
  }
  void add_name(const Tensor& tensor) {
    for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 8>>(tensor.name)) {
      if (word == 0) break;
      add(word);
    }
  }

  std::uint64_t value() const { return value_ | 1U; }

 private:
  std::uint64_t value_ = 0;
};

const Tensor* source_of(const Operator& one, std::size_t index) {
  const Tensor* source = one.node->sources[index];
  return source != nullptr && source == one.fused ? source->sources[0] : source;
}

std::uint64_t shapes_key_of(const Operator& one) {
  Digest digest;
  digest.add(one.node->op, one.node->op_parameters[0]);  // which function a UNARY is
  digest.add_shape(*one.node);
  for (const Tensor* source : one.node->sources) {
    if (source != nullptr) digest.add_shape(*source);
  }
  return digest.value();
}

std::uint64_t nodes_key_of(std::span<Tensor* const> graph) {
  Digest digest;
  for (const Tensor* node : graph) digest.add(node);
  return digest.value();
}

void prefetch(const Tensor* tensor) {
  const auto* bytes = reinterpret_cast<const char*>(tensor);
  for (std::size_t at = 0; at < sizeof(Tensor); at += 64) __builtin_prefetch(bytes + at);
}

/// The last token's weights have pushed the graph out of the caches, and its weights' tensors lie anywhere.
void prefetch_beyond(std::span<Tensor* const> graph, std::size_t index) {
  constexpr std::size_t kAhead = 8;
  if (index + 2 * kAhead < graph.size()) prefetch(graph[index + 2 * kAhead]);
  if (index + kAhead >= graph.size()) return;
  const auto& sources = graph[index + kAhead]->sources;
  for (const Tensor* source : {sources[0], sources[1]}) {
    if (source != nullptr) prefetch(source);
  }
}

void describe_operator(Operator& one, const Library& library, sys::Text& text, runtime::Recording& recording) {
  std::array<const Tensor*, Tensor{}.sources.size()> read{};
  std::size_t count = 0;
  text.clear();
  for (std::size_t index = 0; index < read.size(); ++index) {
    const Tensor* source = source_of(one, index);
    if (source == nullptr || source == one.node || std::ranges::find(read, source) != read.end()) continue;
    read[count++] = source;
    if ((one.weight_sources >> index & 1U) == 0) spell(library, *source, text << (text.empty() ? "" : " "));
  }
  one.tensors.inputs = recording.intern(text.view());
  spell(library, *one.node, text.clear());
  one.tensors.outputs = recording.intern(text.view());
  text.clear();
  if (one.fused != nullptr) text << library.op_description(one.fused) << "+";
  one.type = recording.intern((text << library.op_description(one.node)).view());
  one.work = work_of(library, *one.node, std::span(read).first(count));
}

}  // namespace

void spell(const Library& library, const Tensor& tensor, sys::Text& text) {
  for (const char letter : std::string_view(library.type_name(tensor.type))) {
    const char lower = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    text << std::string_view(&lower, 1);
  }
  // Every tensor has four dimensions, so outer ones of size 1 are left out.
  std::size_t rank = tensor.sizes.size();
  while (rank > 1 && tensor.sizes[rank - 1] == 1) --rank;
  text << "[";
  while (rank-- > 0) text << static_cast<std::uint64_t>(tensor.sizes[rank]) << (rank == 0 ? "]" : ",");
}

std::uint64_t Plan::key_of(std::span<Tensor* const> graph) {
  Digest whole;
  for (std::size_t index = 0; const Tensor* node : graph) {
    prefetch_beyond(graph, index++);
    Digest digest;
    digest.add(node);
    digest.add(node->op, node->flags);
    for (const Tensor* source : node->sources) {
      digest.add(source);
      // Another model may have been loaded in the same memory.
      if (source == nullptr || source->op != Tensor::kLeaf || (source->flags & Tensor::kInput) != 0) continue;
      digest.add_shape(*source);
      digest.add_name(*source);
    }
    whole.add(digest.value());
  }
  return whole.value();
}

void Plan::vouch_for(std::span<Tensor* const> graph, std::uint64_t holding) {
  vouched_holding = holding;
  vouched_nodes = nodes_key_of(graph);
}

bool Plan::is_vouched_for(std::span<Tensor* const> graph, std::uint64_t holding) const {
  // ggml has no call that resizes a held graph, but a program can write to its tensors. That shows at its ends.
  const auto is_unchanged = [](const Operator& one) { return one.shapes_key == shapes_key_of(one); };
  return holding != 0 && holding == vouched_holding && nodes_key_of(graph) == vouched_nodes &&
         is_unchanged(operators[0]) && is_unchanged(operators.back());
}

void Plan::describe(const Library& library, Workspace& work, runtime::Recording& recording) {
  for (Batch& batch : batches) {
    const std::span<Operator> members = operators.between(batch.first_operator, batch.end_operator);
    bool has_changed = false;
    for (Operator& one : members) {
      const std::uint64_t shapes_key = shapes_key_of(one);
      if (std::exchange(one.shapes_key, shapes_key) == shapes_key) continue;
      describe_operator(one, library, work.text, recording);
      has_changed = true;
    }
    if (!has_changed) continue;
    work.script.clear();
    for (const Operator& one : members) {
      work.script(schema::ScopeBegin{schema::Scope::kOperator, one.name, one.type, schema::Timing::kUntimed});
      write_details(one, work.script);
      work.script(schema::ScopeEnd{schema::Scope::kOperator});
    }
    batch.script = recording.intern(work.script.text());
  }
}

}  // namespace layertrace::engines::ggml
