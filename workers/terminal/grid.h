#pragma once

// The cells of a screen. libvterm's own moves every one of them for each new line, which on a screen of 1000
// by 1000 takes milliseconds. Here a row holds only what was written in it, and scrolling reorders rows.

#include <vterm.h>

#include <array>
#include <cstdint>
#include <vector>

namespace rea {

struct Colour {
  enum class Kind : std::uint8_t { usual, indexed, rgb };

  Kind kind = Kind::usual;
  std::array<std::uint8_t, 3> values{};

  bool operator==(const Colour&) const = default;
};

struct Pen {
  bool bold = false;
  bool italic = false;
  bool underline = false;
  bool blink = false;
  bool reverse = false;
  bool strike = false;
  Colour foreground;
  Colour background;

  bool operator==(const Pen&) const = default;
};

struct Cell {
  // Under the right half of a wide character.
  static constexpr std::uint32_t covered = ~0U;

  std::array<std::uint32_t, VTERM_MAX_CHARS_PER_CELL> characters{};  // up to the first 0
  Pen pen;
  bool is_protected = false;  // from selective erasing
};

struct Row {
  std::vector<Cell> cells;
  Pen rest;  // of the blanks that follow them

  [[nodiscard]] Cell at(int column) const;
  // Gives it cells up to that column.
  void extend_to(int end_column);
};

// libvterm has been known to name places outside the screen, so those are left out.
class Grid {
 public:
  Grid(int columns, int rows);

  [[nodiscard]] const Row& row(int number) const;

  void put(VTermPos position, const Cell& cell);
  // What `from` holds afterwards is for the caller to erase.
  void move(VTermRect to, VTermRect from);
  void erase(VTermRect area, const Pen& pen, bool spares_protected);
  // Keeps the top left.
  void resize(int columns, int rows);

 private:
  Row& writable_row(int number);
  [[nodiscard]] bool holds(VTermRect area) const;

  int columns_ = 0;
  std::vector<Row> rows_;
  std::vector<std::uint16_t> order_;  // the rows from the top
};

}  // namespace rea
