#pragma once

#include <vterm.h>

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rea {

// A terminal in memory.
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
  [[nodiscard]] std::vector<VTermScreenCell> cells_of(int row) const;

  std::unique_ptr<VTerm, decltype(&vterm_free)> terminal_;
  VTermScreen* screen_;
  VTermScreenCallbacks callbacks_{};
  int columns_;
  int rows_;
  bool alternate_ = false;
  std::size_t scrollback_lines_;
  std::deque<std::string> scrollback_;
};

}  // namespace rea
