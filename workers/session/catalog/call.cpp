#include "workers/session/catalog/call.h"

#include <algorithm>
#include <stdexcept>

#include "workers/session/broker/broker.h"
#include "workers/session/catalog/dispatcher.h"
#include "workers/session/catalog/fitting.h"
#include "workers/session/catalog/session.h"
#include "workers/session/evidence/ledger.h"

namespace rea {
namespace {

const Operation& operation_named(std::string_view name) {
  const Operation* found = find_operation(name);
  if (found == nullptr) throw std::logic_error("no operation is named " + std::string(name));
  return *found;
}

}  // namespace

Call::Call(Session& session, std::string name, Arguments arguments, Cancellation& cancellation,
           FrontEnd front_end)
    : session_(session),
      name_(std::move(name)),
      arguments_(std::move(arguments)),
      cancellation_(cancellation),
      front_end_(std::move(front_end)) {}

const Permit& Call::target() const {
  if (!target_) throw std::logic_error(name_ + " does not declare that it uses a target");
  return *target_;
}

std::optional<std::size_t> Call::room() const {
  const bool has_limit =
      std::ranges::any_of(pages_, [&](const PagedList& list) { return arguments_.was_given(list.limit); });
  if (!front_end_.wants_short_answers || front_end_.is_nested || pages_.empty() || has_limit || is_brief_)
    return std::nullopt;
  return short_answer_bytes;
}

void Call::report(const Progress& progress) const {
  if (front_end_.progress) front_end_.progress(progress);
}

Confirmation Call::confirm(std::string_view question) const {
  const Confirmation answer = front_end_.confirm ? front_end_.confirm(question) : Confirmation::nobody_to_ask;
  cancellation_.check();
  return answer;
}

EvidencePtr Call::publish(EvidencePtr evidence) const {
  cancellation_.commit();
  if (front_end_.withholds_evidence) return evidence;
  return session_.ledger().record(std::move(evidence));
}

Outcome Call::invoke(std::string_view operation, const Json& arguments) const {
  return invoke(operation, arguments, front_end_);
}

EvidencePtr Call::preview(std::string_view operation, const Json& arguments) const {
  FrontEnd quiet = front_end_;
  quiet.progress = nullptr;
  quiet.withholds_evidence = true;
  return invoke(operation, arguments, std::move(quiet)).evidence;
}

void Call::expect(std::string_view operation, const Json& arguments) const {
  const Operation& later = operation_named(operation);
  session_.broker().reserve(later.scopes(Arguments(later.input, arguments), session_));
}

Outcome Call::invoke(std::string_view operation, const Json& arguments, FrontEnd front_end) const {
  front_end.is_nested = true;
  Cancellation part(cancellation_.operation());
  const Cancellation::Watch watch(cancellation_, [&part] { part.cancel(); });
  const Permit* same_target = target_ ? &*target_ : nullptr;
  // An operation that only sometimes has a target declares it as its one scope.
  if (!target_ && permits_.size() == 1 && permits_.front().scope().capability == Capability::target_read) {
    same_target = &permits_.front();
  }
  return Dispatcher(session_, part, std::move(front_end))
      .run(operation_named(operation), arguments, same_target);
}

}  // namespace rea
