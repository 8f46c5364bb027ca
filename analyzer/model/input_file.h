#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace layertrace {

/// A regular file, read at offsets. Not mapped, since one that shrinks meanwhile would crash the reader.
class InputFile {
 public:
  /// Throws Error.
  explicit InputFile(const std::filesystem::path& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// Returns whether all the bytes were there.
  bool read(std::uint64_t offset, std::span<std::byte> out) const;

  template <class T>
  bool read_object(std::uint64_t offset, T& out) const {
    return read(offset, std::as_writable_bytes(std::span(&out, 1)));
  }

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  int descriptor() const { return descriptor_; }

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

}  // namespace layertrace
