#pragma once

#include <vterm.h>

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "workers/terminal/grid.h"

namespace rea {

// A terminal in memory. libvterm interprets the output, and says what to draw, move and erase.
class Emulator {
 public:
  Emulator(int columns, int rows, std::size_t scrollback_lines);
  Emulator(const Emulator&) = delete;
  Emulator& operator=(const Emulator&) = delete;

  void write(std::string_view output);
  void resize(int columns, int rows);

  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] bool is_alternate() const { return alternate_; }
  [[nodiscard]] VTermPos cursor() const;

  // The visible rows, padded with spaces.
  [[nodiscard]] std::vector<std::string> lines() const;

  // Escape text that draws the screen on a fresh terminal, after as many of the latest lines of
  // scrollback as fit in `scrollback_bytes`.
  [[nodiscard]] std::string redraw(std::size_t scrollback_bytes) const;

 private:
  [[nodiscard]] const Grid& shown() const { return alternate_ ? alternate_grid_ : grid_; }
  Grid& shown() { return alternate_ ? alternate_grid_ : grid_; }
  [[nodiscard]] std::string styled_text(const Row& row) const;

  void draw(const VTermGlyphInfo& glyph, VTermPos position);
  void move(VTermRect to, VTermRect from);

  std::unique_ptr<VTerm, decltype(&vterm_free)> terminal_;
  VTermStateCallbacks callbacks_{};
  Grid grid_;
  Grid alternate_grid_;
  Pen pen_;
  bool is_reversed_ = false;  // as a whole
  int columns_;
  int rows_;
  bool alternate_ = false;
  std::size_t scrollback_lines_;
  std::deque<std::string> scrollback_;
};

}  // namespace rea
