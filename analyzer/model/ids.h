#pragma once

#include <cstddef>
#include <cstdint>

namespace layertrace {

/// Nanoseconds: a duration, or a time since the capture began.
using Nanos = std::int64_t;

// Ids hold across all the processes of a report. Zero is "none" or "not recorded".
enum class NameId : std::uint32_t {};
enum class ModuleId : std::uint32_t {};
enum class LocationId : std::uint32_t {};
enum class StackId : std::uint32_t {};
enum class FileId : std::uint32_t {};

/// Unique within its process, unlike the system's thread ids, which are reused.
enum class ThreadId : std::uint32_t {};

template <class Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

}  // namespace layertrace
