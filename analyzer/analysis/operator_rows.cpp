#include "analyzer/analysis/operator_rows.h"

#include <algorithm>

#include "analyzer/analysis/operator_bytes.h"

namespace layertrace::analysis {
namespace {

using derive::Argument;

std::optional<double> as_double(std::optional<std::uint64_t> count) {
  return count ? std::optional(static_cast<double>(*count)) : std::nullopt;
}

/// A bias may come first, and be of another type than the matrices.
std::string_view main_type(const std::vector<Argument>& arguments) {
  for (const std::size_t rank : {2, 1, 0}) {
    for (const Argument& argument : arguments) {
      if (!argument.type.empty() && argument.sizes.size() >= rank) return argument.type;
    }
  }
  return "";
}

}  // namespace

OperatorRow& OperatorRows::add(OperatorOrigin origin, NameId name) {
  const std::string& text = context_.catalog[name];
  return rows_.emplace_back(OperatorRow{origin, name, derive::class_of_operator(text), classify(text)});
}

OperatorRows::Entry OperatorRows::imported(const OperatorBegin& event) {
  Entry& entry = imported_[{{event.name, event.input_shapes}, event.input_types}];
  // Calls with the same shapes may differ in their strides or their masks.
  if (entry.row != nullptr && entry.flops == as_double(event.flops)) return entry;
  const std::string& shapes = context_.catalog[event.input_shapes];
  const std::string& types = context_.catalog[event.input_types];
  const std::vector<Argument> arguments = derive::arguments_among(shapes, types);
  if (entry.row == nullptr) {
    entry.row = &add(OperatorOrigin::kImported, event.name);
    entry.row->input_shapes = shapes;
    entry.row->input_types = types;
    entry.row->shape = derive::tensors_among(shapes, types);
    entry.row->data_type = main_type(arguments);
  }
  entry.flops = as_double(event.flops);
  entry.bytes = bytes_of_operator(context_.catalog[event.name], arguments, entry.flops);
  return entry;
}

OperatorRows::Entry OperatorRows::library(derive::OperationId operation) {
  Entry& entry = library_[operation];
  if (entry.row != nullptr) return entry;
  const derive::LibraryOperation& call = context_.libraries[operation];
  entry = {&add(OperatorOrigin::kLibrary, call.function), as_double(call.flops), bytes_of_library_call(call)};
  if (call.operation != Operation::kOther) entry.row->known_kind = derive::class_of(call.operation);
  entry.row->shape = call.shape;
  entry.row->data_type = call.data_type;
  // Even if every call fails, what is not known must not become zero.
  if (!entry.flops) entry.row->flops.reset();
  if (!entry.bytes) entry.row->bytes.reset();
  return entry;
}

OperatorRow& OperatorRows::engine(NameId type, NameId inputs, NameId outputs) {
  OperatorRow*& row = engine_[{{type, inputs}, outputs}];
  if (row != nullptr) return *row;
  row = &add(OperatorOrigin::kEngine, type);
  row->shape = context_.catalog[inputs];
  row->data_type = row->shape.substr(0, row->shape.find('['));
  if (outputs != NameId{}) row->shape.append(row->shape.empty() ? "-> " : " -> ").append(context_.catalog[outputs]);
  return *row;
}

}  // namespace layertrace::analysis
