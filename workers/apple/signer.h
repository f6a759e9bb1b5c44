#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rea::apple {

// What a CMS signature claims. None of it is verified.
struct SignerClaims {
  std::vector<std::string> authorities;  // common names, from the signer towards the root
  std::optional<std::string> timestamp;  // from a time-stamping authority's token
};

SignerClaims read_signer(std::string_view cms);

}  // namespace rea::apple
