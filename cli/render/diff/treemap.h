#pragma once

#include <span>
#include <vector>

namespace rea::cli::diff {

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

// Tiles `frame` with a box for each weight, of proportionate area and nearly square (Bruls, Huizing
// and van Wijk, "Squarified Treemaps"). The weights are positive, and best given largest first.
std::vector<Box> squarify(std::span<const double> weights, Box frame);

}  // namespace rea::cli::diff
