#include "workers/session/conclusions/derive.h"

#include <utility>

#include "workers/session/catalog/fitting.h"
#include "workers/session/catalog/paging.h"
#include "workers/session/catalog/publish.h"
#include "workers/session/catalog/session.h"
#include "workers/session/evidence/ledger.h"

namespace rea {

std::vector<Field> derived_input(std::vector<Field> fields) {
  fields = with_paging(std::move(fields), 100);
  fields.push_back(unknown_approval_field());
  return fields;
}

std::vector<EvidencePtr> records_in(const Call& call, std::string_view field) {
  return call.session().ledger().resolve_all(call.arguments().json(field), field);
}

FindEvidence finder(const Call& call) {
  return [&ledger = call.session().ledger()](std::string_view id) { return ledger.find(id); };
}

Outcome derive(const Call& call, const std::function<EvidencePtr(Page)>& compute,
               std::optional<OpenQuestion> (*question)(const JsonView& result),
               const std::vector<EvidencePtr>& fetched) {
  call.report({.done = 0, .total = 2, .message = "Weighing the Evidence"});
  call.cancellation().check();
  const EvidencePtr evidence = fit_page(
      call, [&](const Arguments& arguments, bool /*is_short*/) { return compute(page_of(arguments)); });
  std::vector<OpenQuestion> questions;
  if (std::optional<OpenQuestion> open = question(evidence->normalized_result))
    questions.push_back(std::move(*open));
  call.report({.done = 1, .total = 2, .message = "Recording the result"});
  call.cancellation().commit();
  call.session().ledger().record_all(fetched);
  return Outcome::of(publish_with_unknowns(call, evidence, std::move(questions)));
}

}  // namespace rea
