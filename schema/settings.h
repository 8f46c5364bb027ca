#pragma once

// Reads the settings that limit a recording, alike in the shim and the launcher.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "schema/heap_sampling.h"
#include "schema/records.h"

namespace layertrace::schema {

struct NamedAmount {
  std::string_view name;
  std::uint64_t amount;
};

constexpr std::optional<std::uint64_t> amount_named(std::string_view text, std::span<const NamedAmount> amounts) {
  constexpr auto kLower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\r')) text.remove_suffix(1);
  for (const auto& [name, amount] : amounts) {
    bool is_same = name.size() == text.size();
    for (std::size_t at = 0; is_same && at < name.size(); ++at) is_same = kLower(text[at]) == name[at];
    if (is_same) return amount;
  }
  return {};
}

/// A decimal number and one of `units`. Zero needs no unit.
constexpr std::optional<std::uint64_t> parse_quantity(std::string_view text, std::span<const NamedAmount> units) {
  constexpr double kLargest = 0x1p60;
  double digits = 0;
  double divisor = 1;
  bool has_digit = false;
  for (bool has_point = false; !text.empty(); text.remove_prefix(1)) {
    if (text.front() == '.' && !has_point) {
      has_point = true;
      continue;
    }
    if (text.front() < '0' || text.front() > '9') break;
    digits = digits * 10 + (text.front() - '0');
    divisor *= has_point ? 10 : 1;
    has_digit = true;
  }
  const std::optional<std::uint64_t> unit = text.empty() && digits == 0 ? 1 : amount_named(text, units);
  const double amount = digits * static_cast<double>(unit.value_or(0)) / divisor;
  return has_digit && unit && amount < kLargest ? std::optional(static_cast<std::uint64_t>(amount)) : std::nullopt;
}

constexpr std::string_view kTimeAdvice = "a time with its unit, such as 500ms, 30s, 5min or 2h";

constexpr std::optional<std::uint64_t> parse_time_ns(std::string_view text) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  constexpr auto kUnits = std::to_array<NamedAmount>({{"ms", kSecond / 1000},
                                                      {"s", kSecond},
                                                      {"m", 60 * kSecond},
                                                      {"min", 60 * kSecond},
                                                      {"h", 3600 * kSecond},
                                                      {"d", 86'400 * kSecond}});
  return parse_quantity(text, kUnits);
}

constexpr std::uint64_t kMega = 1'000'000;

constexpr std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  constexpr auto kUnits = std::to_array<NamedAmount>({{"kb", 1000},
                                                      {"mb", kMega},
                                                      {"gb", 1000 * kMega},
                                                      {"tb", kMega * kMega},
                                                      {"k", 1ULL << 10U},
                                                      {"kib", 1ULL << 10U},
                                                      {"m", 1ULL << 20U},
                                                      {"mib", 1ULL << 20U},
                                                      {"g", 1ULL << 30U},
                                                      {"gib", 1ULL << 30U},
                                                      {"t", 1ULL << 40U},
                                                      {"tib", 1ULL << 40U}});
  return parse_quantity(text, kUnits);
}

constexpr std::string_view kSizeAdvice = "a size of at least 1MB with its unit, such as 64MB or 2GiB";

/// Zero is no limit. The least is room for the largest chunk.
constexpr std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::optional<std::uint64_t> size = parse_bytes(text);
  return size && (*size == 0 || *size >= kMega) ? size : std::nullopt;
}

constexpr std::string_view kHeapSampleAdvice = "a size of at most 64MiB with its unit, such as 64KB";

/// Zero is no sampling.
constexpr std::optional<std::uint64_t> parse_heap_sample(std::string_view text) {
  const std::optional<std::uint64_t> size = parse_bytes(text);
  return size <= kLongestHeapInterval ? size : std::nullopt;
}

/// The subjects that a user may choose among.
constexpr auto kSubjectNames = std::to_array<NamedAmount>({{"heap", kHeap},
                                                           {"mappings", kMappings},
                                                           {"files", kFiles},
                                                           {"layers", kRanges},
                                                           {"cuda", kCudaRuntime | kCudaInjection}});
constexpr Word kChoosableSubjects = kHeap | kMappings | kFiles | kRanges | kCudaRuntime | kCudaInjection;
constexpr std::string_view kSubjectAdvice = "some of heap, mappings, files, layers and cuda, with commas between";

constexpr std::optional<Word> parse_subjects(std::string_view text) {
  Word subjects = 0;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(','), text.size());
    const std::optional<Word> subject = amount_named({text.data(), length}, kSubjectNames);
    if (!subject) return {};
    subjects |= *subject;
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return subjects;
}

}  // namespace layertrace::schema
