#include "workers/session/catalog/fitting.h"

#include <algorithm>

#include "ipc/shared/json.h"
#include "workers/session/catalog/session.h"
#include "workers/session/evidence/ledger.h"
#include "workers/session/json/json_view.h"

namespace rea {
namespace {

// Limits are scaled in steps of this part of their usual value.
constexpr std::uint64_t full_scale = 128;

JsonView value_at(JsonView value, const std::vector<std::string>& path) {
  for (const std::string& key : path) value = value[key];
  return value;
}

// A result that is text or a bare list has nowhere to say what part it is.
template <class Draft>
auto& paging_holder(Draft& record) {
  return JsonView(record.normalized_result).is_object() ? record.normalized_result : record.raw_result;
}

Arguments scaled_limits(const Call& call, std::uint64_t scale) {
  Arguments arguments = call.arguments();
  for (const PagedList& list : call.pages()) {
    if (list.weight == 0) continue;
    const Arguments& asked = call.arguments();  // several lists may share a limit
    const std::uint64_t usual = asked.has(list.limit) ? asked.count(list.limit) : list.usual;
    const std::uint64_t limit = usual * std::min(scale * list.weight, full_scale) / full_scale;
    arguments = arguments.with_count(list.limit, std::max<std::uint64_t>(limit, 1));
  }
  return arguments;
}

// Null if every list has ended. While one goes on, those that have ended start at their ends.
Json next_arguments(const Call& call, const EvidenceDraft& record) {
  Json next;
  bool has_more = false;
  for (const PagedList& list : call.pages()) {
    if (list.offset.empty()) continue;
    const JsonView page = value_at(paging_holder(record), list.page);
    const auto count = [](const JsonView& number) { return number.is_count() ? number.count() : 0; };
    has_more |= page["next_offset"].is_count();
    std::uint64_t offset = count(page["next_offset"]);
    if (offset == 0) offset = count(page["total"]) + count(page["total_chars"]);
    if (offset == 0) offset = count(value_at(record.parameters, list.offset)) + count(page["returned"]);
    if (offset == 0) continue;
    Json* argument = &next;
    for (const std::string& key : list.offset) argument = &(*argument)[key];
    *argument = offset;
  }
  return has_more ? next : Json();
}

EvidencePtr marked_as_short(const Call& call, const Evidence& page, const EvidencePtr& unshortened) {
  EvidenceDraft draft = page;
  if (!draft.subject) draft.limitations.erase(draft.limitations.begin());  // sealing says so again
  const Json next = next_arguments(call, draft);
  CanonicalJson& holder = paging_holder(draft);
  JsonWriter out;
  out.begin_object().field("continue_with", CanonicalJson(next));
  if (unshortened) out.field("unshortened_evidence_id", unshortened->id);
  if (JsonView(holder).is_object()) {
    for (const JsonView& member : JsonView(holder).members()) out.field(member.key(), member);
  }
  holder = out.end_object().finish();
  if (!next.is_null()) {
    draft.limitations.emplace_back(
        "This page is partial, to fit one answer. For the next, repeat the call with the arguments in "
        "continue_with.");
  } else if (unshortened) {
    draft.limitations.emplace_back(
        "This page is partial, to fit one answer. read_evidence has more under unshortened_evidence_id.");
  }
  return seal(std::move(draft));
}

bool is_first_page(const Call& call) {
  return std::ranges::none_of(call.pages(), [&](const PagedList& list) {
    return !list.offset.empty() && call.arguments().was_given(list.offset.front()) &&
           call.arguments().json(list.offset.front()) != 0;
  });
}

}  // namespace

EvidencePtr fit_page(const Call& call, const MakePage& make, Unshortened unshortened) {
  EvidencePtr usual = make(call.arguments(), false);
  const std::optional<std::size_t> room = call.room();
  if (!room || usual->json_size() <= *room) return usual;

  const EvidencePtr kept = unshortened == Unshortened::keep && is_first_page(call) ? usual : nullptr;
  std::uint64_t latest = 0;
  const auto page_at = [&](std::uint64_t scale) {
    call.cancellation().check();
    return marked_as_short(call, *make(scaled_limits(call, latest = scale), true), kept);
  };
  // Scale 0 is one item of each list, which is given even if it does not fit.
  std::uint64_t fits = 0;
  std::uint64_t overflows = full_scale + 1;
  EvidencePtr page;
  for (std::uint64_t scale = full_scale; overflows - fits > 1; scale = (fits + overflows) / 2) {
    page = page_at(scale);
    (page->json_size() <= *room ? fits : overflows) = scale;
  }
  // The caller may keep what `make` last found, so that must be the page that is given.
  if (latest != fits) page = page_at(fits);
  if (kept) call.publish(kept);
  return page;
}

bool is_shortened(const EvidenceDraft& record) {
  return JsonView(paging_holder(record)).find("continue_with").has_value();
}

std::vector<EvidencePtr> unshorten(const Call& call, std::vector<EvidencePtr> records) {
  for (EvidencePtr& record : records) {
    const JsonView id = JsonView(record->normalized_result)["unshortened_evidence_id"];
    const EvidencePtr longer = id.is_string() ? call.session().ledger().find(id.string()) : nullptr;
    if (longer && longer->operation == record->operation && longer->subject == record->subject)
      record = longer;
  }
  return records;
}

}  // namespace rea
