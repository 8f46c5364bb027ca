#pragma once

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <string_view>

#include "preload/sys/syscall.h"

namespace layertrace::sys {

/// A string that is built in place, always ends in NUL, and drops what does not fit. Too large for a hook's stack.
class Text {
 public:
  static constexpr std::size_t kCapacity = PATH_MAX - 1;

  Text& clear() { return resize(0); }

  Text& operator<<(std::string_view text) {
    const std::size_t count = std::min(text.size(), kCapacity - size_);
    std::copy_n(text.data(), count, bytes_.data() + size_);
    return resize(size_ + count);
  }

  Text& operator<<(std::uint64_t number) {
    std::array<char, 20> digits{};
    std::size_t first = digits.size();
    do {
      digits[--first] = static_cast<char>('0' + number % 10);
      number /= 10;
    } while (number != 0);
    return *this << std::string_view(digits.data() + first, digits.size() - first);
  }

  /// Becomes the target of a symbolic link, or empty.
  Text& read_link(const char* link) {
    return resize(std::max(0L, call(SYS_readlinkat, AT_FDCWD, link, bytes_.data(), kCapacity)));
  }

  /// Becomes the start of a file, or empty.
  Text& read_file(const char* path) { return resize(sys::read_file(path, bytes_.data(), kCapacity)); }

  /// Becomes `path`, behind the working directory if it is relative.
  Text& make_absolute(std::string_view path) {
    clear();
    if (!path.starts_with('/')) {
      const long size = call(SYS_getcwd, bytes_.data(), kCapacity);  // counts the NUL
      resize(size > 0 ? size - 1 : 0);
      if (size > 2) *this << "/";
      while (path.starts_with("./")) path.remove_prefix(2);
    }
    return *this << path;
  }

  std::string_view view() const { return {bytes_.data(), size_}; }
  const char* c_str() const { return bytes_.data(); }
  bool empty() const { return size_ == 0; }

 private:
  Text& resize(std::size_t size) {
    size_ = size;
    bytes_[size] = '\0';
    return *this;
  }

  std::size_t size_ = 0;
  std::array<char, kCapacity + 1> bytes_{};
};

// std::string_view::substr can throw, which would need the C++ runtime.
inline std::string_view before(std::string_view text, std::size_t end) {
  return {text.data(), std::min(end, text.size())};
}
inline std::string_view from(std::string_view text, std::size_t start) {
  text.remove_prefix(std::min(start, text.size()));
  return text;
}

inline std::string_view base_name(std::string_view path) { return from(path, path.rfind('/') + 1); }

}  // namespace layertrace::sys
