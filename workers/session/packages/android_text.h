#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "workers/session/packages/fetch.h"

namespace rea {

// A range of the text that Android's binary XML or resource table stands for.
struct AndroidText {
  std::string bytes;
  std::uint64_t full_size = 0;
  std::string damage;  // why the text stops short; empty if it does not
};

// `name` is the entry's or the target's, and `head` the entry's first bytes if they are known.
bool may_be_android_resource(std::string_view name, std::optional<std::string_view> head);

// Nothing if the entry, which must have the digest `expected`, is neither of those.
std::optional<AndroidText> read_android_text(const Call& call, const ScanOptions& options,
                                             const WantedEntry& wanted, const Digest& expected);

}  // namespace rea
