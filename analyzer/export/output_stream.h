#pragma once

#include <memory>
#include <string>

#include "analyzer/export/destination.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace layertrace::exports {

/// Buffered, and perhaps compressed with gzip. Each member throws Error if the destination cannot be written.
class OutputStream {
 public:
  /// `file` is its name within a folder. The stream is compressed if it is asked to be, or its name ends in .gz.
  explicit OutputStream(const Destination& destination, bool is_compressed = false, const std::string& file = "");

  void write(std::string_view bytes);
  void close();

 private:
  [[noreturn]] void fail() const;

  const Destination& destination_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace layertrace::exports
