#pragma once

// What `brief` gives in place of a whole answer.

#include <cstddef>

#include "workers/session/catalog/catalog.h"

namespace rea {

// The same shape in at most `bytes`, which must be 64 or more. Small members stay, a long text ends in an
// ellipsis, and a long list becomes {first, total}.
CanonicalJson abridged(const JsonView& value, std::size_t bytes);

// The Summarizer for a result that needs no better one.
CanonicalJson abridge_result(const JsonView& result);

CanonicalJson summary_of(const Outcome& outcome, Summarizer summarize);

}  // namespace rea
