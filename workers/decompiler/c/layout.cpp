#include "workers/decompiler/c/layout.h"

#include <algorithm>
#include <numeric>

namespace rea::decompiler::c {
namespace {

constexpr std::int64_t largest_record = 1 << 24;
constexpr std::int64_t largest_record_in_array = 512;

using Parts = std::vector<std::pair<Layout::Place, Layout::Use>>;

// Of two that overlap the narrower stays, since the wider is likely a copy of several.
Parts as_fields(Parts parts, std::int64_t size) {
  if (size != 0) {
    for (auto& [place, use] : parts) {
      place.first = (place.first % size + size) % size;
      use.is_indexed = false;
    }
    std::ranges::stable_sort(parts, {}, [](const auto& part) { return part.first; });
  }
  Parts fields;
  std::int64_t end = 0;
  for (const auto& part : parts) {
    const auto [offset, width] = part.first;
    if (offset < end || offset + width / 8 > (size != 0 ? size : largest_record)) continue;
    // What an index reaches is not cut short by an element that is also used alone.
    const bool is_element = !fields.empty() && fields.back().second.is_indexed &&
                            fields.back().first.second == width &&
                            (part.second.is_indexed ? offset - end < width / 4 : offset == end);
    end = offset + width / 8;
    if (!is_element) fields.push_back(part);
  }
  return fields;
}

}  // namespace

Layout::Shape Layout::shape() const {
  Parts parts;
  const auto indexed = std::ranges::find_if(
      uses, [](const auto& use) { return use.second.is_indexed && use.first.second <= 64; });
  for (const auto& [place, use] : uses) {
    const bool fills_elements = indexed != uses.end() && !use.is_indexed &&
                                place.second > indexed->first.second && place.first >= indexed->first.first &&
                                strides.contains(indexed->first.second / 8);
    if (place.second <= 64 && !fills_elements) parts.emplace_back(place, use);
  }
  if (parts.empty()) return {};
  const unsigned width =
      std::ranges::min(parts, {}, [](const auto& part) { return part.first.second; }).first.second;
  const auto is_element = [&](const auto& part) {
    return part.first.second == width && part.first.first % (width / 8) == 0;
  };
  const std::int64_t size = width / 8;
  std::int64_t stride = 0;
  for (const std::uint64_t each : strides) {
    if (each % size == 0 && each <= largest_record)
      stride = std::gcd(stride, static_cast<std::int64_t>(each));
  }
  const bool is_uniform = std::ranges::all_of(parts, is_element);
  // A count beside an array, as in `s->data[s->length]`.
  const bool has_header = !is_stepped && indexed != uses.end() && stride == indexed->first.second / 8 &&
                          std::ranges::any_of(parts, [&](const auto& part) {
                            const std::int64_t distance = part.first.first - indexed->first.first;
                            return !part.second.is_indexed && part.first.first >= 0 &&
                                   (!is_element(part) || (distance < 0 && indexed->first.first > size) ||
                                    distance >= 1024 / 8 * size);
                          });
  const bool is_single = parts.size() == 1 && parts[0].first.first == 0;
  const bool is_array =
      is_text ||
      (is_uniform && (width == 8 ? parts.back().first.first < 16 || stride == 1 : stride == size)) ||
      (is_stepped && stride <= size) || (stride == 0 && parts[0].first.first < 0);
  if (is_single || (is_array && !has_header)) {
    std::erase_if(parts, [&](const auto& part) { return !is_element(part); });
    return {parts};
  }
  const bool is_in_array =
      stride > size && stride <= largest_record_in_array &&
      (is_stepped || std::ranges::all_of(parts,
                                         [&](const auto& part) {
                                           return part.second.is_indexed || part.first.first < 2 * stride;
                                         })) &&
      !has_header;
  return {as_fields(parts, is_in_array ? stride : 0), true, is_in_array ? stride : 0};
}

}  // namespace rea::decompiler::c
