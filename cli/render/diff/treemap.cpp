#include "cli/render/diff/treemap.h"

#include <algorithm>
#include <numeric>

namespace rea::cli::diff {

std::vector<Box> squarify(std::span<const double> weights, Box frame) {
  std::vector<Box> boxes;
  const double scale = frame.width * frame.height / std::accumulate(weights.begin(), weights.end(), 0.0);
  while (!weights.empty()) {
    const bool is_column = frame.width >= frame.height;
    const double side = is_column ? frame.height : frame.width;

    // A row takes boxes for as long as that makes its worst one squarer.
    std::size_t count = 0;
    double area = 0;
    for (double worst = 0; count < weights.size(); ++count) {
      const double thickness = (area + weights[count] * scale) / side;
      const double square = thickness * thickness;
      const double ratio = std::max(weights.front() * scale / square, square / (weights[count] * scale));
      if (count > 0 && ratio > worst) break;
      worst = ratio;
      area += weights[count] * scale;
    }

    const double thickness = area / side;
    double along = 0;
    for (const double weight : weights.first(count)) {
      const double length = weight * scale / thickness;
      boxes.push_back(is_column ? Box{frame.x, frame.y + along, thickness, length}
                                : Box{frame.x + along, frame.y, length, thickness});
      along += length;
    }
    (is_column ? frame.x : frame.y) += thickness;
    (is_column ? frame.width : frame.height) -= thickness;
    weights = weights.subspan(count);
  }
  return boxes;
}

}  // namespace rea::cli::diff
