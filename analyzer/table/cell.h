#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analyzer/table/frame.h"

namespace layertrace {

/// A value in a table. Null is "not recorded". Copies share their text, so a view of it lasts while any of them does.
class Cell {
 public:
  using SharedText = std::shared_ptr<const std::string>;
  using SharedStack = std::shared_ptr<const Stack>;
  using Value = std::variant<std::monostate, bool, std::int64_t, double, SharedText, SharedStack>;

  // NOLINTBEGIN(google-explicit-constructor): a column's function returns a plain value
  Cell() = default;
  Cell(bool value) : value_(value) {}
  template <std::integral Integer>
  Cell(Integer value) : value_(static_cast<std::int64_t>(value)) {}
  Cell(double value) : value_(value) {}
  Cell(std::string value);
  Cell(const char* value);
  Cell(Stack value);
  template <class T>
  Cell(const std::optional<T>& value) : Cell(value ? Cell(*value) : Cell()) {}
  // NOLINTEND(google-explicit-constructor)

  const Value& value() const { return value_; }
  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_text() const { return std::holds_alternative<SharedText>(value_); }
  bool is_stack() const { return std::holds_alternative<SharedStack>(value_); }

  // Each gives zero or nothing for a cell of another type.
  bool flag() const;
  double number() const;
  std::string_view text() const;
  std::vector<Frame> frames() const;

 private:
  Value value_;
};

inline Cell null_unless(bool known, Cell value) { return known ? std::move(value) : Cell(); }

/// Null if the divisor is zero.
template <class Dividend, class Divisor>
Cell ratio(Dividend dividend, Divisor divisor) {
  return divisor == 0 ? Cell() : Cell(static_cast<double>(dividend) / static_cast<double>(divisor));
}

/// To the nearest whole number. Null if there are none.
inline Cell mean(std::int64_t total, std::uint64_t count) {
  const auto divisor = static_cast<std::int64_t>(count);
  return count == 0 ? Cell() : Cell((total + divisor / 2) / divisor);
}

/// To three places, for a score that has no more.
inline Cell rounded(double score) { return static_cast<double>(static_cast<std::int64_t>(score * 1000)) / 1000; }

/// As a whole number if one can hold it.
inline Cell large_count(std::optional<double> count) {
  return count && *count < 9e18 ? Cell(static_cast<std::int64_t>(*count)) : Cell(count);
}

inline Cell null_if_empty(std::string_view text) { return null_unless(!text.empty(), std::string(text)); }

}  // namespace layertrace
