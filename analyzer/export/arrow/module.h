#pragma once

// All that passes between layertrace and the library that links Apache Arrow. That is loaded only to write Parquet, so
// layertrace starts as quickly without it, and runs where it is missing.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace layertrace::exports {

/// A column of one row group. Only the vector of its type is used, and that has no entry for a null.
struct ParquetColumn {
  enum class Type { kFlag, kInteger, kTime, kReal, kText };

  std::string name;
  Type type;
  std::vector<std::int16_t> is_present;
  std::vector<std::int64_t> integers;  // of flags and times too
  std::vector<double> reals;
  std::vector<std::string_view> texts;
};

/// Each member throws std::exception if it fails.
class ParquetFile {
 public:
  virtual ~ParquetFile() = default;
  virtual void write_row_group(std::span<const ParquetColumn> columns) = 0;
  virtual void close() = 0;
};

/// The caller owns the file. The number in the name must change with anything here.
using OpenParquet = ParquetFile*(const char* path, std::span<const ParquetColumn> columns);
inline constexpr const char* kOpenParquet = "layertrace_open_parquet_1";

}  // namespace layertrace::exports
