#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "workers/scripts/tree.h"

namespace rea::content {

enum class CommentStyle : std::uint8_t {
  hash,  // most of what is not C: there, `/*` and `//` start a path
  shell,
  python,   // with its docstrings
  slashes,  // C's kin whose strings may span lines, so that only a star marks the inside of a block
  javascript,
  typescript,
  c,  // those whose strings may not
};

CommentStyle comment_style_of(std::string_view path, std::string_view text);

// Under an encoding such as UTF-7, what looks like a comment of a Python script can spell a line end.
bool declares_odd_encoding(std::string_view python);

// The comments of a script that can be parsed. Of any other text, the lines that look like nothing but
// comment; in doubt, a line is code.
class Comments {
 public:
  Comments(std::string_view text, CommentStyle style);

  // What is neither comment nor blank in `part`, which must be a view into that same text.
  [[nodiscard]] std::string code_in(std::string_view part) const;

 private:
  bool find_exactly(CommentStyle style);
  bool find_by_tokens(bool is_python);
  void find_slashed(bool needs_stars);
  void add(std::string_view comment);

  std::string_view text_;
  std::vector<scripts::Range> comments_;  // in order
};

// Whether two versions of a script provably differ in comments and layout alone. The `code` of each is what
// Comments leaves of it, which rules out most pairs without parsing them.
struct ScriptVersion {
  std::string_view text;
  std::string_view code;
};
bool differ_only_in_comments_and_layout(ScriptVersion before, ScriptVersion after, CommentStyle style);

}  // namespace rea::content
