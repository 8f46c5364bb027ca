#pragma once

#include <cstddef>
#include <cstdint>

namespace layertrace::schema {

/// XXH3, 64 bits. Captures store its results.
std::uint64_t hash_bytes(const void* bytes, std::size_t size, std::uint64_t seed = 0);

}  // namespace layertrace::schema
