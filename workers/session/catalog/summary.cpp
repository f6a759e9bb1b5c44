#include "workers/session/catalog/summary.h"

#include <algorithm>
#include <vector>

#include "ipc/shared/text.h"
#include "workers/session/json/json_view.h"

namespace rea {
namespace {

// Enough for {"omitted_bytes":N}, and for the frame around the first items of a list.
constexpr std::size_t least_share = 64;
constexpr std::size_t summary_bytes = 12'000;
constexpr std::size_t limitation_bytes = 3'000;

CanonicalJson abridged_text(const std::string& text, std::size_t bytes) {
  // An escape takes up to six bytes for one.
  for (std::size_t length = bytes;; length = length * 3 / 4) {
    CanonicalJson cut = JsonWriter().value(std::string(utf8_prefix(text, length)) + "…").finish();
    if (cut.text().size() <= bytes) return cut;
  }
}

// Whole children while they fit, or else a part of the first.
CanonicalJson first_children(const JsonView& parent, std::size_t bytes) {
  JsonWriter out;
  out.begin_object().key("first");
  parent.is_array() ? out.begin_array() : out.begin_object();
  std::size_t total = 0;
  std::size_t left = bytes - least_share;
  for (const JsonView& child : JsonChildren(parent)) {
    const bool is_first = total++ == 0;
    if (left == 0) continue;
    const std::size_t frame = parent.is_array() ? 1 : JsonWriter().value(child.key()).size() + 2;
    const bool fits = frame + child.text().size() <= left;
    if (fits || (is_first && frame + least_share <= left)) {
      if (!parent.is_array()) out.key(child.key());
      out.value(abridged(child, left - frame));
    }
    left = fits ? left - frame - child.text().size() : 0;
  }
  parent.is_array() ? out.end_array() : out.end_object();
  return out.field("total", total).end_object().finish();
}

// From the smallest member up, each takes an equal share of what those before it left.
CanonicalJson abridged_object(const JsonView& object, std::size_t bytes) {
  std::vector<JsonView> members;
  std::size_t frame = 2;
  std::size_t least = 0;
  for (const JsonView& member : object.members()) {
    members.push_back(member);
    frame += JsonWriter().value(member.key()).size() + 2;
    least += std::min(member.text().size(), least_share);
    if (frame + least > bytes) return first_children(object, bytes);
  }
  std::ranges::stable_sort(members, {}, [](const JsonView& member) { return member.text().size(); });
  JsonWriter out;
  out.begin_object();
  std::size_t left = bytes - frame;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const CanonicalJson part =
        abridged(members[index], std::max(left / (members.size() - index), least_share));
    left -= part.text().size();
    out.field(members[index].key(), part);
  }
  return out.end_object().finish();
}

}  // namespace

CanonicalJson abridged(const JsonView& value, std::size_t bytes) {
  if (value.text().size() <= bytes) return value.copy();
  if (value.is_string()) return abridged_text(value.string(), bytes);
  if (value.is_array()) return first_children(value, bytes);
  if (bytes >= 2 * least_share) return abridged_object(value, bytes);
  return JsonWriter().begin_object().field("omitted_bytes", value.text().size()).end_object().finish();
}

CanonicalJson abridge_result(const JsonView& result) {
  return abridged(result, summary_bytes);
}

CanonicalJson summary_of(const Outcome& outcome, Summarizer summarize) {
  JsonWriter out;
  out.begin_object().field("brief", true);
  const EvidencePtr& record = outcome.evidence;
  if (!record) return out.field("summary", summarize(outcome.value)).end_object().finish();
  out.field("evidence_id", record->id).field("operation", record->operation);
  out.field("limitations", abridged(JsonWriter().value(record->limitations).finish(), limitation_bytes));
  out.field("record_bytes", record->json_size()).field("summary", summarize(record->normalized_result));
  out.field("next",
            "This is a summary. The record is kept whole: pass its id to read_evidence or other tools.");
  return out.field("uri", "rea://evidence/" + record->id).end_object().finish();
}

}  // namespace rea
