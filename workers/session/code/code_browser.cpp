#include "workers/session/code/code_browser.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <span>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::analysis {
namespace {

std::string quoted_list(const std::vector<std::string>& names) {
  constexpr std::size_t most_shown = 20;
  std::string text;
  for (const std::string& name : std::span(names).first(std::min(names.size(), most_shown)))
    text += (text.empty() ? "" : ", ") + quote(name);
  return names.size() > most_shown ? text + " or another that list_documents gives" : text;
}

Failure shared_name(std::string_view document, std::string_view name, std::span<const Address> namesakes) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> addresses;
  for (const Address address : namesakes) addresses.push_back(address_text(address));
  const bool is_cut = addresses.size() > most_shown;
  return refusal(fmt::format("Several symbols in {} are named {}.", quote(document), quote(name)),
                 fmt::format("Give the address of one: {}{}.",
                             join(std::span(addresses).first(is_cut ? most_shown : addresses.size())),
                             is_cut ? ", or another that list_names gives" : ""))
      .with("addresses", std::move(addresses));
}

bool is_hex(std::string_view text) {
  return text.starts_with("0x") || text.starts_with("0X");
}

}  // namespace

CodeBrowser::CodeBrowser(const Call& caller, Workbench::Choice choice)
    : call(caller),
      arguments(caller.arguments()),
      binary_(std::move(choice.binary)),
      target_(std::move(choice.target)),
      turn_(binary_->mutex, std::defer_lock) {
  // The system clock, because the thread sanitizer does not see a lock taken by the steady one.
  while (!turn_.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20)))
    call.cancellation().check();
  index_ = find_document(choice.document);
  binary_->last_document = index_;
}

std::size_t CodeBrowser::find_document(const std::string& name) const {
  const bool wants_default = name.empty() || name == binary_->name;
  const std::string architecture = wants_default ? binary_->identity.architecture.value_or("") : name;
  std::vector<std::string> names;
  for (const Document& each : documents()) {
    if (each.name == name || each.architecture == architecture) return names.size();
    names.push_back(each.name);
  }
  if (wants_default) return 0;
  throw refusal(fmt::format("There is no document named {}.", quote(name)),
                fmt::format("Use {}.", quoted_list(names)));
}

void CodeBrowser::begin_answer(Arguments page_arguments, bool is_short_page) {
  arguments = std::move(page_arguments);
  is_short = is_short_page;
  facts.reset();
  limitations.clear();
  questions.clear();
}

void CodeBrowser::make_default() const {
  call.session().state<Workbench>()->select(*target_, document().name);
  call.session().announce_tools_changed();
}

Address CodeBrowser::cursor() const {
  if (const auto moved = binary_->cursors.find(index_); moved != binary_->cursors.end()) return moved->second;
  if (document().entry != 0) return document().entry;
  const Page<Item> first = list({.listing = Listing::procedures, .limit = 1});
  return first.items.empty() ? 0 : first.items.front().address;
}

Address CodeBrowser::resolve(std::string_view text) const {
  const auto number = parse_address(text);
  if (number && is_hex(text)) return *number;
  NameLookup found = find_name(text);
  if (found.address) return *found.address;
  if (!found.namesakes.empty()) throw shared_name(document().name, text, found.namesakes);
  // Several methods named `add`, or `a`, are not an address.
  const auto is_namesake = [&](std::string_view match) {
    return match.substr(0, match.find('(')).ends_with(fmt::format(".{}", text));
  };
  if (number && std::ranges::none_of(found.near_matches, is_namesake)) return *number;
  for (std::string& match : found.near_matches) match = to_valid_utf8(match);
  throw refusal(fmt::format("There is no one symbol in {} named {}.", quote(document().name), quote(text)),
                found.near_matches.empty()
                    ? "Find the name with search_procedures or list_imports, or give an address."
                    : fmt::format("Did you mean {}?", quoted_list(found.near_matches)))
      .with("near_matches", std::move(found.near_matches));
}

Address CodeBrowser::address_or_cursor() const {
  return arguments.has("address") ? resolve(arguments.text("address")) : cursor();
}

Procedure CodeBrowser::procedure(std::string_view text, std::uint32_t max_instructions,
                                 bool with_assembly) const {
  const Address address = resolve(text);
  if (latest_procedure_) {
    const auto& [asked, answer] = *latest_procedure_;
    if (asked.address == address && asked.max_instructions == max_instructions &&
        asked.with_assembly == with_assembly)
      return answer;
  }
  const ProcedureQuery query{address, max_instructions, with_assembly};
  if (auto found = engine().procedure(request(), query)) {
    if (call.room()) latest_procedure_.emplace(query, *found);
    return std::move(*found);
  }
  throw refusal(
      fmt::format("No procedure holds {}.", address_text(address)),
      "For data, use xrefs to find the code that refers to it; list_procedures gives the procedures.");
}

const Pseudocode& CodeBrowser::pseudocode(Address entry, PseudocodeForm form) const {
  if (const auto known = pseudocode_.find({entry, form}); known != pseudocode_.end()) return known->second;
  try {
    Pseudocode code = engine().pseudocode(request(), entry, form);
    return pseudocode_[{entry, form}] = std::move(code);
  } catch (Failure& failure) {
    if (failure.error().code != ErrorCode::capability_unavailable || failure.error().detail("provider_id"))
      throw;
    throw std::move(failure).with("provider_id", provider().identity.id);
  }
}

const Pseudocode& CodeBrowser::pseudocode_of(std::string_view text) const {
  const auto known = batch_.find(text);
  if (known != batch_.end() && !known->second.lines.empty()) return known->second;
  return pseudocode(procedure(text).id.address);
}

void CodeBrowser::decompile_together(const std::vector<std::string>& texts) const {
  if (!provider().capabilities.decompiles_batches || !batch_.empty()) return;
  std::vector<std::string> found;
  std::vector<Address> addresses;
  for (const std::string& text : texts) {
    const std::optional<Address> address = is_hex(text) ? parse_address(text) : find_name(text).address;
    if (!address) continue;
    found.push_back(text);
    addresses.push_back(*address);
  }
  std::vector<Pseudocode> functions = engine().pseudocode_batch(request(), addresses);
  for (std::size_t index = 0; index < found.size(); ++index)
    batch_[std::move(found[index])] = std::move(functions[index]);
}

const Pseudocode* CodeBrowser::pseudocode_if_any(Address entry) const {
  try {
    return provider().capabilities.decompiles ? &pseudocode(entry) : nullptr;
  } catch (const Failure& failure) {
    if (failure.error().code != ErrorCode::capability_unavailable) throw;
    return nullptr;
  }
}

const Linkage& CodeBrowser::linkage() const {
  if (!binary_->linkages.contains(index_)) binary_->linkages.emplace(index_, engine().linkage(request()));
  return binary_->linkages.at(index_);
}

bool CodeBrowser::annotate(const Annotation& annotation) {
  return engine().annotate(request(), annotation);
}

}  // namespace rea::analysis
