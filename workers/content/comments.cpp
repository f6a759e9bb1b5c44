#include "workers/content/comments.h"

#include "ipc/words.h"

namespace rea::content {
namespace {

bool is_starred(std::string_view line) {
  return line.starts_with("* ") || line.starts_with("*/") || line == "*";
}

}  // namespace

Comments::Comments(std::initializer_list<std::string_view> texts) {
  for (std::string_view text : texts) {
    for (bool is_open = false; !text.empty();) {
      const std::string_view line = trim(take_line(text));
      if (!is_open && is_starred(line)) starred_code_.insert(line);
      is_open = (is_open || line.starts_with("/*")) && line.find("*/") == line.npos;
    }
  }
}

std::string Comments::code_in(std::string_view excerpt) const {
  std::string code;
  while (!excerpt.empty()) {
    const std::string_view line = take_line(excerpt);
    if (!trim(line).empty() && !is_comment(trim(line))) code.append(line) += '\n';
  }
  return code;
}

bool Comments::is_comment(std::string_view line) const {
  const bool is_line_comment = line.starts_with("//") || line.starts_with("# ") || line == "#";
  const bool is_in_block = line.starts_with("/*") || (is_starred(line) && !starred_code_.contains(line));
  if (!is_line_comment && !is_in_block) return false;
  // JavaScript also ends a comment at these, and runs what follows.
  for (const std::string_view line_end : {"\r", "\u2028", "\u2029"}) {
    if (line.find(line_end) != line.npos) return false;
  }
  const std::size_t close = line.find("*/");
  return is_line_comment || close == line.npos || close + 2 == line.size();
}

}  // namespace rea::content
