#pragma once

// A graph as scopes, ready to be recorded. Engines run one graph again and again, so it is named once, and from then
// on only the operators whose shapes have changed are described again.

#include "preload/engines/adapter.h"
#include "preload/engines/ggml_sections.h"
#include "preload/engines/scope_script.h"

namespace layertrace::engines::ggml {

struct Operator {
  const Tensor* node;
  const Tensor* fused;  // a source that is computed along with it, or null
  schema::StringId name;
  std::uint32_t first_weight, end_weight;
  std::uint16_t weight_sources;  // a bit for each

  std::uint64_t shapes_key;
  schema::StringId type;
  schema::ScopeTensors tensors;
  schema::ScopeWork work;
};

/// As many operators as one script holds.
struct Batch {
  std::size_t first_operator, end_operator;
  schema::StringId script;
};

/// A block, or what lies before, between or behind them. A graph with no blocks is one module with no name.
struct Module {
  schema::StringId name;
  const Tensor* last_node;
  std::size_t first_operator, end_operator;
  std::size_t first_batch, end_batch;
  std::size_t entry_operator;  // the one that reads its input
};

/// Memory for making plans.
struct Workspace {
  Survey survey;
  Sections sections;
  sys::WordMap names_taken{20};
  sys::Text text, pass_name, module_name;
  ScriptWriter script;
};

struct Plan {
  /// Equal for graphs whose plans differ in shapes alone.
  static std::uint64_t key_of(std::span<Tensor* const> graph);

  /// Names everything. `engine` is who runs the graph. False if there is no memory.
  bool make(const Library& library, std::span<Tensor* const> graph, std::string_view engine, Workspace& work,
            runtime::Recording& recording);

  /// Brings shapes, work and scripts up to date.
  void describe(const Library& library, Workspace& work, runtime::Recording& recording);

  /// Call once the plan is up to date for a graph, which a scheduler holds under `Call::holding`.
  void vouch_for(std::span<Tensor* const> graph, std::uint64_t holding);
  /// Whether it still is. This reads few tensors: the last pass's weights have pushed them all out of the caches.
  bool is_vouched_for(std::span<Tensor* const> graph, std::uint64_t holding) const;

  /// Gives `write` the records that go between an operator's beginning and its end.
  template <class Write>
  void write_details(const Operator& one, Write&& write) const {
    write(one.tensors);
    write(one.work);
    for (const schema::ScopeWeight& weight : weights.between(one.first_weight, one.end_weight)) write(weight);
    if (has_weights && one.first_weight == one.end_weight) write(schema::ScopeWeight{});
  }

  std::uint64_t key = 0;
  std::uint64_t vouched_holding = 0, vouched_nodes = 0;
  schema::StringId name{};
  const Tensor* tokens = nullptr;     // the input that picks rows of the embedding
  const Tensor* positions = nullptr;  // likewise, of an embedding of positions
  bool has_weights = false;
  bool has_inferred_blocks = false;
  MappedList<Module> modules;
  MappedList<Batch> batches;
  MappedList<Operator> operators;
  MappedList<schema::ScopeWeight> weights;
};

/// Appends a tensor as ScopeTensors spells it.
void spell(const Library& library, const Tensor& tensor, sys::Text& text);

}  // namespace layertrace::engines::ggml
