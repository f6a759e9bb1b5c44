#include "workers/content/continued_urls.h"

#include <algorithm>

#include "ipc/shared/text.h"
#include "workers/content/signals.h"

namespace rea::content {
namespace {

// Where the text goes on after a continuation.
struct Seam {
  std::size_t joined_offset = 0;
  std::size_t stored_offset = 0;
};

}  // namespace

std::vector<ContinuedUrl> continued_urls(std::string_view path, std::string_view text) {
  // In RTF it is a line break.
  if (ascii_lower(path).ends_with(".rtf") && text.starts_with("{\\rtf")) return {};
  std::string joined;
  std::vector<Seam> seams{{}};
  for (std::size_t at = text.find('\\'); at != text.npos; at = text.find('\\', at + 1)) {
    const std::size_t line_feed = at + 1 + text.substr(at + 1).starts_with('\r');
    if (!text.substr(line_feed).starts_with('\n')) continue;
    joined += text.substr(seams.back().stored_offset, at - seams.back().stored_offset);
    seams.push_back({joined.size(), line_feed + 1});
  }
  if (seams.size() == 1) return {};
  joined += text.substr(seams.back().stored_offset);

  std::vector<ContinuedUrl> urls;
  for (const std::string_view url : urls_in(joined)) {
    const std::size_t start = url.data() - joined.data();
    const auto next = std::ranges::upper_bound(seams, start, {}, &Seam::joined_offset);
    if (next == seams.end() || next->joined_offset >= start + url.size()) continue;
    const Seam& before = next[-1];
    urls.push_back({text.substr(before.stored_offset + start - before.joined_offset, 1), std::string(url)});
  }
  return urls;
}

std::string lines_of(const std::vector<ContinuedUrl>& urls, const Comments* comments) {
  std::string lines;
  for (const ContinuedUrl& url : urls) {
    if (comments == nullptr || !comments->code_in(url.start).empty()) (lines += '\n') += url.joined;
  }
  return lines;
}

}  // namespace rea::content
