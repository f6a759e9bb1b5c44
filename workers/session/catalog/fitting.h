#pragma once

// Pages that are short enough for a model's host to pass on whole.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "workers/session/catalog/call.h"

namespace rea {

// Users are promised 24 KB. The rest is for links, notes, and hosts that put spaces in JSON.
inline constexpr std::size_t short_answer_bytes = 22'000;

// Seals the record for these arguments, and does nothing else: it is called several times. With `is_short`
// the usual record was too large, so this one should also do without repetition and very long texts.
using MakePage = std::function<EvidencePtr(const Arguments& arguments, bool is_short)>;

// Whether the record that was too large is published too, for tools that take it by its id.
enum class Unshortened : std::uint8_t { drop, keep };

// The record for the call's arguments if that fits Call::room(), else for the highest limits with which it
// does. That one says that it is partial, and its `continue_with` has the arguments of the next page.
EvidencePtr fit_page(const Call& call, const MakePage& make, Unshortened unshortened = Unshortened::drop);

bool is_shortened(const EvidenceDraft& record);

// Replaces each shortened first page by the record that it was cut from, if the ledger has that.
std::vector<EvidencePtr> unshorten(const Call& call, std::vector<EvidencePtr> records);

}  // namespace rea
