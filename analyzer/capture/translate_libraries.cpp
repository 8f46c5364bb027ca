#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analyzer/capture/library_types.h"
#include "analyzer/capture/translate.h"
#include "analyzer/model/library_events.h"
#include "analyzer/model/memory_events.h"

namespace layertrace::capture {
namespace {

using schema::Library;
using Count = std::optional<std::uint64_t>;

/// None if a factor is negative, or the product would not fit a table's cell.
Count product_of(std::initializer_list<std::int64_t> factors) {
  std::int64_t product = 1;
  for (const std::int64_t factor : factors) {
    if (factor < 0 || __builtin_mul_overflow(product, factor, &product)) return {};
  }
  return product;
}

std::optional<std::int64_t> unless_unknown(std::int64_t value) {
  return value == schema::kUnknown ? std::nullopt : std::optional(value);
}

/// `multiply_adds` are in the type's own arithmetic.
void publish_computation(Operation operation, std::string shape, const DataType& type, Count multiply_adds,
                         schema::Word irregularities, const Translation& to) {
  if ((irregularities & schema::kRagged) != 0) shape += " ragged";
  if ((irregularities & schema::kMasked) != 0) shape += " masked";
  if ((irregularities & schema::kOpaque) != 0) shape += " incomplete";
  Count flops;
  // A type that is not known may be complex.
  if (multiply_adds && irregularities == 0 && !type.name.empty())
    flops = product_of({static_cast<std::int64_t>(*multiply_adds), type.is_complex() ? 8 : 2});
  to.bus.publish(Computation{to.moment, operation, std::move(shape), type.name, flops});
}

void publish(const schema::LibraryBegin& record, const Translation& to) {
  to.bus.publish(LibraryBegin{to.moment, to.ids.names[record.function]});
}

void publish(const schema::LibraryEnd& record, const Translation& to) {
  const bool is_under_way = record.library == Library::kNccl && record.status == kNcclInProgress;
  to.bus.publish(LibraryEnd{to.moment, is_under_way ? 0 : record.status});
}

void publish(const schema::Gemm& record, const Translation& to) {
  std::string shape = fmt::format("m={} n={} k={}", record.m, record.n, record.k);
  if (record.batch != 1) shape += fmt::format(" batch={}", record.batch);
  publish_computation(Operation::kGemm, std::move(shape), data_type_of(record.library, record.data_type),
                      product_of({record.m, record.n, record.k, record.batch}), record.irregularities, to);
}

void publish(const schema::Convolution& record, const Translation& to) {
  constexpr std::array kPasses{"", " backward_data", " backward_filter"};
  const auto pass = static_cast<std::size_t>(record.pass);
  if (record.spatial_rank > record.filter.size() || pass >= kPasses.size() || record.groups <= 0) return;
  const std::span filter(record.filter.data(), record.spatial_rank);
  const std::span output(record.output.data(), record.spatial_rank);
  std::string shape = fmt::format("batch={} in={} out={} filter={} output={}", record.batch, record.input_channels,
                                  record.output_channels, fmt::join(filter, "x"), fmt::join(output, "x"));
  if (record.groups != 1) shape += fmt::format(" groups={}", record.groups);

  Count work = product_of({record.batch, record.input_channels / record.groups, record.output_channels});
  for (std::size_t index = 0; work && index < filter.size(); ++index) {
    work = product_of({static_cast<std::int64_t>(*work), filter[index], output[index]});
  }
  publish_computation(Operation::kConvolution, shape + kPasses[pass], data_type_of(Library::kCudnn, record.data_type),
                      work, record.irregularities, to);
}

void publish(const schema::Attention& record, const Translation& to) {
  std::string shape = fmt::format("batch={} heads={} queries={} keys={} depth={}", record.batch, record.heads,
                                  record.queries, record.keys, record.key_depth);
  if (record.value_depth != record.key_depth) shape += fmt::format(" value_depth={}", record.value_depth);
  std::int64_t depths = 0;
  if (__builtin_add_overflow(record.key_depth, record.value_depth, &depths)) depths = schema::kUnknown;
  publish_computation(Operation::kAttention, std::move(shape), data_type_of(Library::kCudnn, record.data_type),
                      product_of({record.batch, record.heads, record.queries, record.keys, depths}),
                      record.irregularities, to);
}

void publish(const schema::Message& record, const Translation& to) {
  const DataType type = data_type_of(Library::kNccl, record.data_type);
  const Count bytes = type.name.empty() ? Count() : product_of({static_cast<std::int64_t>(record.count), type.bytes});
  to.bus.publish(Message{to.moment, bytes, type.name, record.communicator, unless_unknown(record.rank),
                         unless_unknown(record.ranks), unless_unknown(record.peer)});
}

template <class Record>
void publish_level(const Record& record, std::uint64_t change, const Translation& to) {
  if (record.reserved == 0) return;
  to.bus.publish(PoolLevel{to.moment, static_cast<std::uint32_t>(record.device), record.used, record.reserved,
                           record.address, static_cast<std::int64_t>(change)});
}

void publish(const schema::TensorAllocate& record, const Translation& to) {
  to.bus.publish(Allocation{to.moment, Space::kTensor, record.address, record.size, to.ids.stacks[record.stack]});
  publish_level(record, record.size, to);
}

void publish(const schema::TensorFree& record, const Translation& to) {
  to.bus.publish(TensorRelease{to.moment, record.address});
  publish_level(record, -record.size, to);
}

}  // namespace

void add_library_records(Translators& translators) {
  translators.add<schema::TensorAllocate, schema::TensorFree, schema::LibraryBegin, schema::LibraryEnd, schema::Gemm,
                  schema::Convolution, schema::Attention, schema::Message>(
      [](const auto& record, const Translation& to) { publish(record, to); });
}

}  // namespace layertrace::capture
