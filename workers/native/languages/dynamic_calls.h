#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "workers/native/program.h"

namespace rea::native {

// A call, or a jump in its place, whose target depends on the class of an object.
struct DynamicCall {
  static constexpr std::size_t most_candidates = 16;

  Address site = 0;
  std::string_view selector;          // of an Objective-C message
  std::optional<std::uint64_t> slot;  // of a virtual call
  // The program's own methods that it may reach, ascending. A class from elsewhere may answer instead.
  std::vector<Address> candidates;  // none if they are too many to mean anything
  std::size_t candidate_count = 0;
};

// By site. It does not scan, so `body` stays valid; `thread` is the one that scanned it.
std::vector<DynamicCall> dynamic_calls_in(const Program& program, const Body& body, std::size_t thread = 0);

// From the calls that have `method` among their candidates. The first answer scans the whole program.
std::span<const Edge> candidate_edges_to(const Program& program, Address method);

}  // namespace rea::native
