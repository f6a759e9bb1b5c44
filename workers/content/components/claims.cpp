#include "workers/content/components/claims.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "ipc/shared/words.h"

namespace rea::content::components {
namespace {

std::string percent_encoded(std::string_view text, std::string_view also_plain = {}) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = (byte < 0x80 && std::isalnum(byte) != 0) ||
                          also_plain.find(c) != std::string::npos ||
                          std::string_view(".-_~:").find(c) != std::string::npos;
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace

Claim& Statement::add(std::string_view type, std::string_view name, std::string_view version,
                      Witness witness) {
  if (claims.size() == 4 * ComponentList::max_components)
    throw MalformedSource("it names too many components");
  return claims.emplace_back(Claim{.type = type,
                                   .name = std::string(trim(name)),
                                   .version = std::string(trim(version)),
                                   .witness = witness});
}

Claim& Statement::own(std::string_view type, std::string_view name, std::string_view version) {
  Claim& claim = add(type, name, version, Witness::metadata);
  claim.is_own = true;
  return claim;
}

Claim& Statement::require(std::string_view type, std::string_view name, std::string_view requirement,
                          bool is_development) {
  Claim& claim = add(type, name, {}, Witness::requirement);
  claim.requirement = trim(requirement);
  claim.is_development = is_development;
  return claim;
}

std::string package_url(const Claim& claim) {
  std::string name = claim.name;
  if (claim.type == "maven") std::ranges::replace(name, ':', '/');
  const bool has_namespace = is_one_of(claim.type, {"npm", "golang", "maven", "composer"});
  std::string url = fmt::format("pkg:{}/", claim.type);
  if (!claim.vendor.empty()) url += percent_encoded(claim.vendor) + '/';
  url += percent_encoded(name, has_namespace ? "/" : "");
  if (!claim.version.empty()) url += '@' + percent_encoded(claim.version);
  char separator = '?';
  for (const auto& [key, value] : claim.qualifiers) {
    if (value.empty() || value.size() > Component::max_text_bytes / 2) continue;
    url += fmt::format("{}{}={}", std::exchange(separator, '&'), key, percent_encoded(value));
  }
  return url;
}

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

std::pair<std::string_view, std::string_view> split_at(std::string_view text, std::string_view separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

}  // namespace rea::content::components
