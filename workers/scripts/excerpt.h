#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/scripts/tokenizer.h"

// Parsing is slow and takes much memory, and most of a script has no bearing on a question.
namespace rea::scripts {

enum class Relevance : std::uint8_t {
  none,
  context,  // its statement is kept if anything in the same block is
  needed,   // its statement is kept, within all that encloses it
  source,   // so are those that use the names that it is assigned to or imported as
};

// A script without the statements that do not matter. It is still a script.
class Excerpt {
 public:
  // `judge` is shown every token in turn. Constants are context by themselves. Nothing if the tokens are in
  // doubt, since a statement may then have passed for a string or a comment.
  static std::optional<Excerpt> of(std::string_view source, Dialect dialect,
                                   const std::function<Relevance(const Token&)>& judge);

  // Empty if nothing is needed.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::uint32_t offset_in_source(std::uint32_t offset) const;

  void copy(std::string_view source, Range range);
  void insert(std::string_view filler) { text_ += filler; }

 private:
  struct Piece {
    std::uint32_t offset;
    Range source;
  };
  std::string text_;
  std::vector<Piece> pieces_;
};

}  // namespace rea::scripts
