#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rea::artifact {

// "$INSTDIR", "$R0"
std::string nsis_variable(std::uint32_t number);

// The strings of a script, in which a code and a number stand for a variable, a folder or a translated text.
class NsisStrings {
 public:
  explicit NsisStrings(std::string_view table);

  // As a script would spell it. A negative number is that of a translated text.
  [[nodiscard]] std::string at(std::int32_t number) const;

 private:
  enum class Code : std::uint8_t { none, language, shell, variable, literal };

  [[nodiscard]] Code code_of(unsigned character) const;
  [[nodiscard]] unsigned character(std::uint64_t index) const;
  [[nodiscard]] std::string decode(std::string_view characters) const;
  [[nodiscard]] std::string spell(Code code, unsigned argument) const;
  [[nodiscard]] std::string shell_folder(unsigned argument) const;

  std::string_view table_;
  std::size_t width_ = 1;      // of a character
  bool has_low_codes_ = true;  // as since NSIS 3
};

}  // namespace rea::artifact
