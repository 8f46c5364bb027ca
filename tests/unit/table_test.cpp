#include "analyzer/table/table.h"

#include <gtest/gtest.h>

#include <random>

#include "analyzer/render/cell_text.h"

namespace layertrace {
namespace {

std::string spell(const Cell& cell) { return std::to_string(cell.value().index()).append(render::exact_text(cell)); }

TEST(CellGrid, GivesBackEveryCellWheneverAColumnFirstChanges) {
  std::vector<Cell> kinds{
      Cell(), true, false, 0, 1, -1, 0.0, -0.0, 1.0, "", Stack([] { return std::vector<Frame>(1); })};
  for (int number = 0; number < 20; ++number) kinds.emplace_back(std::to_string(number));
  constexpr std::size_t kRows = 60;
  std::minstd_rand dice(1);
  std::vector<std::vector<Cell>> rows(kRows);
  CellGrid grid;
  for (std::size_t row = 0; row < kRows; ++row) {
    for (std::size_t column = 0; column <= kRows; ++column)
      rows[row].push_back(kinds[(row < column ? column : dice()) % kinds.size()]);
    grid.push_back(rows[row]);
  }
  ASSERT_EQ(grid.size(), kRows);
  for (std::size_t row = 0; row < kRows; ++row) {
    for (std::size_t column = 0; column <= kRows; ++column)
      ASSERT_EQ(spell(grid.at(row, column)), spell(rows[row][column])) << row << ", " << column;
  }
}

TEST(Table, KeepsARowsCellsTogetherWhenSortedAndFiltered) {
  Table table{"table", "", {{"name", Unit::kText}, {"size", Unit::kBytes}}};
  for (const auto& [name, size] : {std::pair{"a", Cell(1)}, {"b", Cell()}, {"c", Cell(3)}, {"d", Cell(2)}})
    table.rows.push_back({name, size});
  table.sort_by("size");
  table.keep_if([](const Table::Row& row) { return row["name"].text() != "d"; });
  std::string text;
  for (const Table::Row& row : table.all()) text.append(row["name"].text()).append(render::exact_text(row["size"]));
  EXPECT_EQ(text, "c3a1b");
}

}  // namespace
}  // namespace layertrace
