#include "analyzer/table/cell.h"

namespace layertrace {

Cell::Cell(std::string value) : value_(std::make_shared<const std::string>(std::move(value))) {}
Cell::Cell(const char* value) : Cell(std::string(value)) {}
Cell::Cell(Stack value) : value_(std::make_shared<const Stack>(std::move(value))) {}

bool Cell::flag() const { return std::holds_alternative<bool>(value_) && std::get<bool>(value_); }

double Cell::number() const {
  if (const auto* integer = std::get_if<std::int64_t>(&value_)) return static_cast<double>(*integer);
  return std::holds_alternative<double>(value_) ? std::get<double>(value_) : 0;
}

std::string_view Cell::text() const {
  const auto* text = std::get_if<SharedText>(&value_);
  return text != nullptr ? **text : std::string_view();
}

std::vector<Frame> Cell::frames() const {
  const auto* stack = std::get_if<SharedStack>(&value_);
  return stack != nullptr ? (**stack)() : std::vector<Frame>();
}

}  // namespace layertrace
