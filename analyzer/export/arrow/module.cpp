#include "module.h"

#include <arrow/io/file.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include <algorithm>
#include <memory>

namespace layertrace::exports {
namespace {

using Type = ParquetColumn::Type;

parquet::schema::NodePtr node_of(const ParquetColumn& column) {
  const bool is_text = column.type == Type::kText;
  const parquet::Type::type type = is_text                      ? parquet::Type::BYTE_ARRAY
                                   : column.type == Type::kFlag ? parquet::Type::BOOLEAN
                                   : column.type == Type::kReal ? parquet::Type::DOUBLE
                                                                : parquet::Type::INT64;
  return parquet::schema::PrimitiveNode::Make(column.name, parquet::Repetition::OPTIONAL, type,
                                              is_text ? parquet::ConvertedType::UTF8 : parquet::ConvertedType::NONE);
}

template <class Writer, class Value>
void write_values(parquet::ColumnWriter* writer, const ParquetColumn& column, const Value* values) {
  static_cast<Writer*>(writer)->WriteBatch(std::ssize(column.is_present), column.is_present.data(), nullptr, values);
}

void write_column(parquet::ColumnWriter* writer, const ParquetColumn& column) {
  if (column.type == Type::kText) {
    const std::vector<parquet::ByteArray> texts(column.texts.begin(), column.texts.end());
    write_values<parquet::ByteArrayWriter>(writer, column, texts.data());
  } else if (column.type == Type::kFlag) {
    const auto flags = std::make_unique<bool[]>(column.integers.size());  // NOLINT(modernize-avoid-c-arrays)
    std::ranges::transform(column.integers, flags.get(), [](std::int64_t flag) { return flag != 0; });
    write_values<parquet::BoolWriter>(writer, column, flags.get());
  } else if (column.type == Type::kReal) {
    write_values<parquet::DoubleWriter>(writer, column, column.reals.data());
  } else {
    write_values<parquet::Int64Writer>(writer, column, column.integers.data());
  }
}

class ArrowFile final : public ParquetFile {
 public:
  ArrowFile(const char* path, std::span<const ParquetColumn> columns) {
    parquet::schema::NodeVector nodes;
    parquet::WriterProperties::Builder properties;
    properties.compression(parquet::Compression::ZSTD);
    for (const ParquetColumn& column : columns) {
      nodes.push_back(node_of(column));
      if (column.type == Type::kTime)
        properties.disable_dictionary(column.name)->encoding(column.name, parquet::Encoding::DELTA_BINARY_PACKED);
    }
    const auto schema = std::static_pointer_cast<parquet::schema::GroupNode>(
        parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes));
    PARQUET_ASSIGN_OR_THROW(out_, arrow::io::FileOutputStream::Open(path));
    writer_ = parquet::ParquetFileWriter::Open(out_, schema, properties.build());
  }

  void write_row_group(std::span<const ParquetColumn> columns) override {
    parquet::RowGroupWriter* group = writer_->AppendRowGroup();
    for (const ParquetColumn& column : columns) write_column(group->NextColumn(), column);
    group->Close();
  }

  void close() override {
    writer_->Close();
    PARQUET_THROW_NOT_OK(out_->Close());
  }

 private:
  std::shared_ptr<arrow::io::FileOutputStream> out_;
  std::unique_ptr<parquet::ParquetFileWriter> writer_;
};

}  // namespace

extern "C" ParquetFile* layertrace_open_parquet_1(const char* path, std::span<const ParquetColumn> columns) {
  return new ArrowFile(path, columns);
}

}  // namespace layertrace::exports
