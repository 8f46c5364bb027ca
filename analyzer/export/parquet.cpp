// A folder for each table. Those of events are partitioned as Hive does it: TABLE/host=H/process=P/part-N.parquet.

#include "analyzer/export/parquet.h"

#include <dlfcn.h>

#include <deque>
#include <memory_resource>

#include "analyzer/export/text.h"
#include "analyzer/model/error.h"
#include "analyzer/model/installation.h"
#include "schema/hash.h"

namespace layertrace::exports {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNull = "__HIVE_DEFAULT_PARTITION__";

std::uint64_t hash_of(std::string_view text, std::uint64_t seed = 0) {
  return schema::hash_bytes(text.data(), text.size(), seed);
}

/// Files are named by it, so that the exports of several machines can be copied into one folder.
std::uint64_t identity_of(const Process& process) {
  return hash_of(fmt::format("{} {} {} {} {} {}", process.host, process.pid.value_or(-1), process.rank.value_or(-1),
                             process.end - process.start, process.events, process.command));
}

/// As part of a folder's name.
std::string encoded(std::string_view raw) {
  constexpr std::size_t kLongest = 200;
  if (raw.empty()) return std::string(kNull);
  std::string out;
  for (const char letter : as_text(raw)) {
    if (out.size() >= kLongest) return fmt::format("{}-{:x}", out, hash_of(raw));
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_safe = std::isalnum(byte) != 0 || letter == '-' || letter == '.' || letter == '_';
    out += is_safe ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return out;
}

ParquetColumn::Type type_of(const Field& field) {
  using enum ParquetColumn::Type;
  switch (field.type) {
    case Field::Type::kFlag: return kFlag;
    case Field::Type::kInteger: return field.unit == Unit::kNanos ? kTime : kInteger;
    case Field::Type::kReal: return kReal;
    default: return kText;
  }
}

/// Holds one row group of a table.
class ParquetTable {
 public:
  ParquetTable(const Destination& destination, std::string_view name, std::vector<Field> fields)
      : destination_(destination), name_(name), fields_(std::move(fields)) {
    for (const Field& field : fields_) columns_.push_back({std::string(field.name), type_of(field)});
  }

  /// Where the rows go from now on, within the table's folder.
  void move_to(fs::path file) {
    close();
    path_ = std::move(file);
  }

  void add(std::span<const Value> values) {
    constexpr std::size_t kMostRows = 122'880;  // DuckDB's own choice
    constexpr std::size_t kMostTextBytes = 16U << 20U;
    for (std::size_t index = 0; index < values.size(); ++index) {
      const Value& value = values[index];
      ParquetColumn& column = columns_[index];
      column.is_present.push_back(value.is_null ? 0 : 1);
      if (value.is_null) continue;
      switch (fields_[index].type) {
        case Field::Type::kReal: column.reals.push_back(value.real); break;
        case Field::Type::kSharedText: column.texts.push_back(value.text); break;
        case Field::Type::kText: column.texts.push_back(keep(value.text)); break;
        default: column.integers.push_back(value.integer);
      }
    }
    if (columns_.front().is_present.size() >= kMostRows || text_bytes_ >= kMostTextBytes) write(false);
  }

  /// A table with no rows still has a file, so that a query can name it.
  void finish() {
    if (!has_file_) write(true);
    close();
  }

 private:
  std::string_view keep(std::string_view text) {
    char* copy = static_cast<char*>(texts_.allocate(text.size() + 1, 1));
    text_bytes_ += text.size();
    return {copy, text.copy(copy, text.size())};
  }

  void close() {
    if (file_ || !columns_.front().is_present.empty()) write(true);
  }

  void write(bool is_last) try {
    if (!file_) {
      const fs::path path = destination_.draft() / name_ / path_;
      fs::create_directories(path.parent_path());
      file_.reset(load_parquet_module()(path.c_str(), columns_));
      has_file_ = true;
    }
    if (!columns_.front().is_present.empty()) file_->write_row_group(columns_);
    for (ParquetColumn& column : columns_) column = {column.name, column.type};
    texts_.release();
    text_bytes_ = 0;
    if (is_last) std::exchange(file_, nullptr)->close();
  } catch (const std::exception& error) {
    destination_.fail(error.what());
  }

  const Destination& destination_;
  std::string_view name_;
  std::vector<Field> fields_;
  std::vector<ParquetColumn> columns_;
  std::pmr::monotonic_buffer_resource texts_;
  std::size_t text_bytes_ = 0;
  fs::path path_;
  std::unique_ptr<ParquetFile> file_;
  bool has_file_ = false;
};

class ParquetWriter final : public TableWriter {
 public:
  ParquetWriter(const Destination& destination, const Survey& survey) : destination_(destination) {
    for (const Process* process : survey.processes()) identity_ += identity_of(*process);
  }

  Rows add_table(std::string_view name, std::vector<Field> fields) override {
    ParquetTable& table = tables_.emplace_back(destination_, name, std::move(fields));
    table.move_to(fmt::format("part-{:016x}.parquet", identity_));
    return [&table](std::span<const Value> values) { table.add(values); };
  }

  /// A program that follows an exec or a pause is in the same partition. Two processes that had one pid are not.
  void begin_process(const Process& process) override {
    const std::string host = encoded(process.host);
    std::string name = process.pid ? fmt::format("{}", *process.pid) : "unknown";
    Partition& partition = partitions_[{host, name}];
    if ((!process.follows_exec && process.stretch.index == 0) || partition.processes == 0) ++partition.processes;
    if (partition.processes > 1) name += fmt::format("-{}", partition.processes);
    const std::string file = fmt::format("host={}/process={}/part-{:016x}-{}.parquet", host, name, identity_of(process),
                                         partition.programs++);
    for (ParquetTable& table : tables_) table.move_to(file);
  }

  void close_tables() override {
    for (ParquetTable& table : tables_) table.finish();
    tables_.clear();
  }

  void finish() override {}

 private:
  struct Partition {
    int processes = 0;
    int programs = 0;
  };

  const Destination& destination_;
  std::uint64_t identity_ = 0;
  std::deque<ParquetTable> tables_;
  std::map<std::pair<std::string, std::string>, Partition> partitions_;
};

OpenParquet* find_module() {
  const fs::path path = parts_directory() / "liblayertrace-parquet.so";
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : dlsym(module, kOpenParquet);
  if (entry != nullptr) return reinterpret_cast<OpenParquet*>(entry);
  throw Error(
      "Parquet is written by Apache Arrow, an optional part that did not load: {}. Run tools/build without "
      "--no-parquet, which fetches it; to use that build elsewhere, make a package with tools/package. The other "
      "formats do not need it",
      dlerror());
}

}  // namespace

OpenParquet& load_parquet_module() {
  static OpenParquet* const kOpen = find_module();
  return *kOpen;
}

std::unique_ptr<TableWriter> make_parquet_writer(const Destination& destination, const Survey& survey) {
  return std::make_unique<ParquetWriter>(destination, survey);
}

}  // namespace layertrace::exports
