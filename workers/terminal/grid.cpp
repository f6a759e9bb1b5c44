#include "workers/terminal/grid.h"

#include <algorithm>
#include <numeric>

namespace rea {

Cell Row::at(int column) const {
  return column < std::ssize(cells) ? cells[column] : Cell{.pen = rest};
}

void Row::extend_to(int end_column) {
  if (end_column > std::ssize(cells)) cells.resize(end_column, {.pen = rest});
}

Grid::Grid(int columns, int rows) {
  resize(columns, rows);
}

const Row& Grid::row(int number) const {
  return rows_[order_.at(number)];
}

Row& Grid::writable_row(int number) {
  return rows_[order_[number]];
}

bool Grid::holds(VTermRect area) const {
  return 0 <= area.start_row && area.start_row < area.end_row && area.end_row <= std::ssize(order_) &&
         0 <= area.start_col && area.start_col < area.end_col && area.end_col <= columns_;
}

void Grid::put(VTermPos position, const Cell& cell) {
  if (!holds({position.row, position.row + 1, position.col, position.col + 1})) return;
  Row& line = writable_row(position.row);
  line.extend_to(position.col + 1);
  line.cells[position.col] = cell;
}

void Grid::move(VTermRect to, VTermRect from) {
  if (!holds(to) || !holds(from)) return;
  const int width = from.end_col - from.start_col;
  const bool is_upward = to.start_row < from.start_row;
  if (width == columns_) {
    const auto first = order_.begin() + std::min(to.start_row, from.start_row);
    const auto last = order_.begin() + std::max(to.end_row, from.end_row);
    std::rotate(first, order_.begin() + (is_upward ? from.start_row : from.end_row), last);
    return;
  }
  const int height = from.end_row - from.start_row;
  for (int step = 0; step < height; ++step) {
    const int offset = is_upward ? step : height - 1 - step;
    Row& source = writable_row(from.start_row + offset);
    Row& target = writable_row(to.start_row + offset);
    const int first_column = std::min(from.start_col, to.start_col);
    if (std::max(std::ssize(source.cells), std::ssize(target.cells)) <= first_column &&
        source.rest == target.rest)
      continue;
    source.extend_to(from.end_col);
    target.extend_to(to.start_col + width);
    const auto begin = source.cells.begin() + from.start_col;
    if (to.start_col <= from.start_col) {
      std::copy(begin, begin + width, target.cells.begin() + to.start_col);
    } else {
      std::copy_backward(begin, begin + width, target.cells.begin() + to.start_col + width);
    }
  }
}

void Grid::erase(VTermRect area, const Pen& pen, bool spares_protected) {
  area.end_row = std::min<int>(area.end_row, static_cast<int>(order_.size()));
  area.end_col = std::min(area.end_col, columns_);
  if (!holds(area)) return;
  for (int number = area.start_row; number < area.end_row; ++number) {
    Row& line = writable_row(number);
    if (area.start_col == 0 && area.end_col == columns_ && !spares_protected) {
      line.cells.clear();
      line.rest = pen;
      continue;
    }
    // The blanks that change need no cells if they reach the edge.
    if (line.rest != pen) line.extend_to(area.end_col == columns_ ? area.start_col : area.end_col);
    if (area.end_col == columns_) line.rest = pen;
    const int end = std::min(area.end_col, static_cast<int>(line.cells.size()));
    if (end == std::ssize(line.cells) && line.rest == pen && !spares_protected) {
      line.cells.resize(std::min(area.start_col, end));
      continue;
    }
    for (int column = area.start_col; column < end; ++column) {
      if (!spares_protected || !line.cells[column].is_protected) line.cells[column] = {.pen = pen};
    }
  }
}

void Grid::resize(int columns, int rows) {
  std::vector<Row> kept(rows);
  for (int number = 0; number < std::min<std::ptrdiff_t>(rows, std::ssize(order_)); ++number) {
    Row& line = kept[number] = std::move(writable_row(number));
    line.cells.resize(std::min<std::size_t>(line.cells.size(), columns));
  }
  rows_ = std::move(kept);
  order_.resize(rows);
  std::iota(order_.begin(), order_.end(), 0);
  columns_ = columns;
}

}  // namespace rea
