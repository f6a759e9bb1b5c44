#pragma once

#include <vector>

#include "cli/render/diff/view.h"

namespace rea {
class JsonView;
}

// The `components` of an answer, which may be absent, as lists to show.
namespace rea::cli::diff {

// Unless `is_whole`, only what is shipped is named, and the rest is counted.
std::vector<Fact> component_facts(const JsonView& components, bool is_whole);
std::vector<Fact> component_change_facts(const JsonView& components);

}  // namespace rea::cli::diff
