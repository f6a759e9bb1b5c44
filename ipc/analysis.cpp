#include "ipc/analysis.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace rea::analysis {

std::string address_text(Address address) {
  return fmt::format("{:#x}", address);
}

std::optional<Address> parse_address(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  Address address = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), address, 16);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return address;
}

std::string_view name_of(ReferenceKind kind) {
  static constexpr std::array<std::string_view, 8> names{"unknown", "call",    "jump",    "read",
                                                         "write",   "address", "pointer", "candidate"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace rea::analysis
