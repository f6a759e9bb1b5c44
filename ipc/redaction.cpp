#include "ipc/redaction.h"

#include <algorithm>

namespace rea {

std::vector<TextRange> find_secrets(std::string_view text, std::span<const std::string> secrets) {
  std::vector<TextRange> found;
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    for (auto at = text.find(secret); at != text.npos; at = text.find(secret, at + secret.size())) {
      found.push_back({at, at + secret.size()});
    }
  }
  std::sort(found.begin(), found.end(), [](TextRange a, TextRange b) { return a.begin < b.begin; });

  std::vector<TextRange> merged;
  for (const TextRange range : found) {
    if (!merged.empty() && range.begin < merged.back().end) {
      merged.back().end = std::max(merged.back().end, range.end);
    } else {
      merged.push_back(range);
    }
  }
  return merged;
}

std::string redact(std::string_view text, std::span<const std::string> secrets) {
  std::string result;
  std::size_t copied = 0;
  for (const auto [begin, end] : find_secrets(text, secrets)) {
    result.append(text.substr(copied, begin - copied)).append(redacted_marker);
    copied = end;
  }
  return result.append(text.substr(copied));
}

}  // namespace rea
