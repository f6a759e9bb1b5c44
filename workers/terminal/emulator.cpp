#include "workers/terminal/emulator.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/text.h"

namespace rea {
namespace {

void append_text(std::string& text, const Cell& cell) {
  if (cell.characters[0] == 0) text += ' ';
  for (const std::uint32_t character : cell.characters) {
    if (character == 0 || character == Cell::covered) break;
    const bool is_scalar = character <= 0x10ffff && (character < 0xd800 || character > 0xdfff);
    append_utf8(text, is_scalar ? character : U'\ufffd');
  }
}

// The most that a scenario may ask for. libvterm 0.3 does not grow its table of rows, so it starts with all.
constexpr int most_rows = 1000;

void append_colour(std::string& style, const Colour& colour, int selector) {
  const auto& [first, second, third] = colour.values;
  if (colour.kind == Colour::Kind::indexed) style += fmt::format(";{};5;{}", selector, first);
  if (colour.kind == Colour::Kind::rgb)
    style += fmt::format(";{};2;{};{};{}", selector, first, second, third);
}

std::string escape_for(const Pen& pen) {
  std::string style = "\x1b[0";
  if (pen.bold) style += ";1";
  if (pen.italic) style += ";3";
  if (pen.underline) style += ";4";
  if (pen.blink) style += ";5";
  if (pen.reverse) style += ";7";
  if (pen.strike) style += ";9";
  append_colour(style, pen.foreground, 38);
  append_colour(style, pen.background, 48);
  return style + 'm';
}

Colour colour_of(const VTermColor& colour) {
  if (VTERM_COLOR_IS_DEFAULT_FG(&colour) || VTERM_COLOR_IS_DEFAULT_BG(&colour)) return {};
  if (VTERM_COLOR_IS_INDEXED(&colour)) return {Colour::Kind::indexed, {colour.indexed.idx}};
  return {Colour::Kind::rgb, {colour.rgb.red, colour.rgb.green, colour.rgb.blue}};
}

void set_attribute(Pen& pen, VTermAttr attribute, const VTermValue& value) {
  switch (attribute) {
    case VTERM_ATTR_BOLD: pen.bold = value.boolean != 0; break;
    case VTERM_ATTR_ITALIC: pen.italic = value.boolean != 0; break;
    case VTERM_ATTR_UNDERLINE: pen.underline = value.number != 0; break;
    case VTERM_ATTR_BLINK: pen.blink = value.boolean != 0; break;
    case VTERM_ATTR_REVERSE: pen.reverse = value.boolean != 0; break;
    case VTERM_ATTR_STRIKE: pen.strike = value.boolean != 0; break;
    case VTERM_ATTR_FOREGROUND: pen.foreground = colour_of(value.color); break;
    case VTERM_ATTR_BACKGROUND: pen.background = colour_of(value.color); break;
    default: break;
  }
}

Emulator& emulator_at(void* address) {
  return *static_cast<Emulator*>(address);
}

}  // namespace

Emulator::Emulator(int columns, int rows, std::size_t scrollback_lines)
    : terminal_(vterm_new(most_rows, columns), vterm_free),
      grid_(columns, rows),
      alternate_grid_(columns, rows),
      columns_(columns),
      rows_(rows),
      scrollback_lines_(scrollback_lines) {
  callbacks_.putglyph = [](VTermGlyphInfo* glyph, VTermPos position, void* self) {
    emulator_at(self).draw(*glyph, position);
    return 1;
  };
  callbacks_.moverect = [](VTermRect to, VTermRect from, void* self) {
    emulator_at(self).move(to, from);
    return 1;
  };
  callbacks_.erase = [](VTermRect area, int is_selective, void* self) {
    emulator_at(self).shown().erase(area, emulator_at(self).pen_, is_selective != 0);
    return 1;
  };
  callbacks_.setpenattr = [](VTermAttr attribute, VTermValue* value, void* self) {
    set_attribute(emulator_at(self).pen_, attribute, *value);
    return 1;
  };
  callbacks_.settermprop = [](VTermProp property, VTermValue* value, void* self) {
    if (property == VTERM_PROP_ALTSCREEN) emulator_at(self).alternate_ = value->boolean != 0;
    if (property == VTERM_PROP_REVERSE) emulator_at(self).is_reversed_ = value->boolean != 0;
    return 1;
  };
  VTermState* state = vterm_obtain_state(terminal_.get());
  vterm_set_size(terminal_.get(), rows, columns);
  vterm_set_utf8(terminal_.get(), 1);
  // The program has long ended: answers to its queries go nowhere.
  vterm_output_set_callback(terminal_.get(), [](const char*, std::size_t, void*) {}, nullptr);
  vterm_state_set_callbacks(state, &callbacks_, this);
  vterm_state_reset(state, 1);
}

void Emulator::draw(const VTermGlyphInfo& glyph, VTermPos position) {
  Cell cell{.pen = pen_, .is_protected = glyph.protected_cell != 0};
  for (std::size_t index = 0; index < cell.characters.size() && glyph.chars[index] != 0; ++index)
    cell.characters[index] = glyph.chars[index];
  shown().put(position, cell);
  cell.characters = {Cell::covered};
  for (int offset = 1; offset < glyph.width; ++offset)
    shown().put({position.row, position.col + offset}, cell);
}

void Emulator::move(VTermRect to, VTermRect from) {
  const bool leaves_by_the_top =
      to.start_row == 0 && to.start_col == 0 && to.end_col == columns_ && !alternate_;
  for (int row = 0; leaves_by_the_top && row < std::min(from.start_row, rows_); ++row) {
    scrollback_.push_back(styled_text(grid_.row(row)));
    if (scrollback_.size() > scrollback_lines_) scrollback_.pop_front();
  }
  shown().move(to, from);
}

void Emulator::write(std::string_view output) {
  // libvterm decodes each write into an array on the stack.
  constexpr std::size_t piece_size = 1024;
  while (!output.empty()) {
    const std::size_t size = std::max<std::size_t>(utf8_prefix(output, piece_size).size(), 1);
    vterm_input_write(terminal_.get(), output.data(), size);
    output.remove_prefix(size);
  }
}

void Emulator::resize(int columns, int rows) {
  // The cursor's row stays on the screen, as in xterm.
  if (const int excess = cursor().row + 1 - rows; excess > 0 && !alternate_) {
    move({0, rows_ - excess, 0, columns_}, {excess, rows_, 0, columns_});
  }
  grid_.resize(columns, rows);
  alternate_grid_.resize(columns, rows);
  columns_ = columns;
  rows_ = rows;
  vterm_set_size(terminal_.get(), rows, columns);
}

VTermPos Emulator::cursor() const {
  VTermPos position{};
  vterm_state_get_cursorpos(vterm_obtain_state(terminal_.get()), &position);
  return {std::clamp(position.row, 0, rows_ - 1), std::clamp(position.col, 0, columns_ - 1)};
}

std::vector<std::string> Emulator::lines() const {
  std::vector<std::string> all(static_cast<std::size_t>(rows_));
  for (int number = 0; std::string & line : all) {
    const Row& row = shown().row(number++);
    for (const Cell& cell : row.cells) append_text(line, cell);
    line.append(static_cast<std::size_t>(columns_) - row.cells.size(), ' ');
  }
  return all;
}

std::string Emulator::styled_text(const Row& row) const {
  const Pen plain{.reverse = is_reversed_};
  int end = row.rest == plain ? static_cast<int>(row.cells.size()) : columns_;
  while (end > 0 && row.at(end - 1).characters[0] == 0 && row.at(end - 1).pen == plain) --end;
  std::string text;
  Pen current = plain;
  for (int column = 0; column < end; ++column) {
    const Cell cell = row.at(column);
    if (cell.characters[0] == Cell::covered) continue;
    if (cell.pen != current) {
      Pen seen = current = cell.pen;
      seen.reverse = seen.reverse != is_reversed_;
      text += escape_for(seen);
    }
    append_text(text, cell);
  }
  return current == plain ? text : text + escape_for({});
}

std::string Emulator::redraw(std::size_t scrollback_bytes) const {
  auto oldest = scrollback_.end();
  for (std::size_t bytes = 0; oldest != scrollback_.begin(); --oldest) {
    bytes += std::prev(oldest)->size() + 2;
    if (bytes > scrollback_bytes) break;
  }
  std::string text;
  for (; oldest != scrollback_.end(); ++oldest) text.append(*oldest).append("\r\n");
  if (alternate_) text += "\x1b[?1049h\x1b[H";
  for (int row = 0; row < rows_; ++row)
    text.append(row == 0 ? "" : "\r\n").append(styled_text(shown().row(row)));
  const VTermPos position = cursor();
  return text + fmt::format("\x1b[{};{}H", position.row + 1, position.col + 1);
}

}  // namespace rea
