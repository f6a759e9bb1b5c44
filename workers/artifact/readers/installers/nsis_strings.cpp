#include "workers/artifact/readers/installers/nsis_strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "workers/artifact/readers/windows_text.h"
#include "workers/streams/bytes.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

// By the numbers that Windows has for them.
constexpr auto shell_folders = std::to_array<std::pair<unsigned, std::string_view>>({
    {0x02, "SMPROGRAMS"},
    {0x05, "DOCUMENTS"},
    {0x06, "FAVORITES"},
    {0x07, "SMSTARTUP"},
    {0x08, "RECENT"},
    {0x09, "SENDTO"},
    {0x0b, "STARTMENU"},
    {0x0d, "MUSIC"},
    {0x0e, "VIDEOS"},
    {0x10, "DESKTOP"},
    {0x14, "FONTS"},
    {0x15, "TEMPLATES"},
    {0x1a, "APPDATA"},
    {0x1c, "LOCALAPPDATA"},
    {0x20, "INTERNET_CACHE"},
    {0x21, "COOKIES"},
    {0x23, "COMMONPROGRAMDATA"},
    {0x24, "WINDIR"},
    {0x25, "SYSDIR"},
    {0x27, "PICTURES"},
    {0x28, "PROFILE"},
    {0x30, "ADMINTOOLS"},
    {0x38, "RESOURCES"},
});

}  // namespace

std::string nsis_variable(std::uint32_t number) {
  static constexpr std::array named{"CMDLINE",    "INSTDIR", "OUTDIR",  "EXEDIR",     "LANGUAGE", "TEMP",
                                    "PLUGINSDIR", "EXEPATH", "EXEFILE", "HWNDPARENT", "_CLICK",   "_OUTDIR"};
  constexpr std::uint32_t registers = 20;
  if (number < registers) return fmt::format("${}{}", number < 10 ? "" : "R", number % 10);
  number -= registers;
  return number < named.size() ? fmt::format("${}", named.at(number))
                               : fmt::format("$_{}_", number - named.size());
}

// The table begins with the empty string, and any script has a string that begins with a variable.
NsisStrings::NsisStrings(std::string_view table)
    : table_(table), width_(table.starts_with("\0\0"sv) ? 2 : 1) {
  has_low_codes_ = table.find(width_ == 2 ? "\0\0\3\0"sv : "\0\3"sv) != table.npos;
}

unsigned NsisStrings::character(std::uint64_t index) const {
  return width_ == 2 ? le16(table_, index * 2) : static_cast<std::uint8_t>(field(table_, index, 1)[0]);
}

NsisStrings::Code NsisStrings::code_of(unsigned character) const {
  if (has_low_codes_) return character <= 4 ? static_cast<Code>(character) : Code::none;
  // NSIS 2 and its Unicode fork count the other way.
  const unsigned rank = character - (width_ == 2 ? 0xe000 : 252);
  return rank < 4 ? static_cast<Code>(4 - rank) : Code::none;
}

std::string NsisStrings::decode(std::string_view characters) const {
  return width_ == 2 ? from_utf16(characters) : from_code_page(characters);
}

std::string NsisStrings::at(std::int32_t number) const {
  constexpr std::uint64_t longest_string = 64 << 10;
  if (number < 0) return fmt::format("$(LSTR_{})", -(number + 1));
  std::string text;
  std::string plain;
  for (auto index = static_cast<std::uint64_t>(number); character(index) != 0; ++index) {
    if (index - static_cast<std::uint64_t>(number) > longest_string)
      throw Damage("its script has a string of over 64 KiB");
    const Code code = code_of(character(index));
    if (code == Code::none || code == Code::literal) {
      plain += field(table_, (code == Code::none ? index : ++index) * width_, width_);
      continue;
    }
    text += decode(std::exchange(plain, {})) + spell(code, le16(table_, (index + 1) * width_));
    index += 2 / width_;
  }
  return text + decode(plain);
}

std::string NsisStrings::spell(Code code, unsigned argument) const {
  if (code == Code::shell) return shell_folder(argument);
  const bool is_unicode_fork = width_ == 2 && !has_low_codes_;
  const unsigned number =
      is_unicode_fork ? argument & 0x7fff : (argument & 0x7f) | (argument >> 8 & 0x7f) << 7;
  return code == Code::variable ? nsis_variable(number) : fmt::format("$(LSTR_{})", number);
}

std::string NsisStrings::shell_folder(unsigned argument) const {
  constexpr unsigned from_registry = 0x80, is_64_bit = 0x40, value_name = 0x3f;
  const unsigned own = argument & 0xff;
  if ((own & from_registry) != 0) {
    const bool is_common = character(own & value_name) == 'C';  // CommonFilesDir or ProgramFilesDir
    return fmt::format("${}FILES{}", is_common ? "COMMON" : "PROGRAM", (own & is_64_bit) != 0 ? "64" : "");
  }
  const auto* const known =
      std::ranges::find_if(shell_folders, [&](const auto& each) { return each.first == own; });
  return known != shell_folders.end() ? fmt::format("${}", known->second) : fmt::format("$SHELL_{}", own);
}

}  // namespace rea::artifact
