#pragma once

// What the fuzzers share. Each input is an ordinary file, so `layertrace report` reads whatever they find.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace layertrace::fuzz {

/// Writes the bytes to a file of that name, and returns its path. It lasts until the next call.
std::string scratch_file(std::string_view name, std::string_view bytes);

/// Makes every table and every view of the file. Only an Error may stop it.
void report_on(std::string_view name, std::string_view bytes);

inline std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace layertrace::fuzz
