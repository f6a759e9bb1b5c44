#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rea::apple {

// The designated requirement of a requirement set, in Apple's requirement language. Nothing if the
// set has none; throws if it holds an operation that is not known here.
std::optional<std::string> designated_requirement(std::string_view requirements);

}  // namespace rea::apple
