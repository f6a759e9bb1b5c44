#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/scripts/tree.h"

namespace rea::scripts {

// JavaScript as a person would lay it out. Where lines break depends on the tree alone, and not on names or
// on the layout of the source, so two builds break alike.
struct Layout {
  struct Line {
    std::uint32_t offset = 0;  // in `text`
    std::uint32_t indent = 0;  // none inside a literal
    NodeId first = 0;          // the node that it starts with or in
  };
  struct Name {
    std::uint32_t offset = 0;
    NodeId node = 0;
  };

  std::string text;  // each line ends with a line feed
  std::vector<Line> lines;
  std::vector<Name> names;  // that may be those of variables and labels

  [[nodiscard]] std::string_view line(std::size_t index) const {
    const std::size_t end = index + 1 < lines.size() ? lines[index + 1].offset : text.size();
    return std::string_view(text).substr(lines[index].offset, end - lines[index].offset);
  }
};

struct LayoutOptions {
  bool spells_out_shorthands = false;              // `{a: a}` for `{a}`, so that either half can be replaced
  std::function<std::string_view(Node)> new_name;  // of a variable; empty to keep its own
  std::function<std::string(Node)> stand_in;       // for the body of an inner function; empty to show it
};

Layout lay_out(const SyntaxTree& tree, Node top, const LayoutOptions& options);

}  // namespace rea::scripts
