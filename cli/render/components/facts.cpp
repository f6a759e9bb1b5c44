#include "cli/render/components/facts.h"

#include <fmt/core.h>

#include <utility>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/json/json_view.h"

namespace rea::cli::diff {
namespace {

std::string shown_text(const JsonView& value) {
  return printable(value.optional_string().value_or(""));
}

// The items whose `key` is `name`, which is also the name of their total.
template <class Describe>
void add_list(std::vector<Fact>& facts, const JsonView& components, const char* key, const char* name,
              std::string label, Describe describe) {
  Fact fact{std::move(label)};
  for (const JsonView& item : components.at("items").elements())
    if (item[key].is(name)) fact.values.emplace_back(trim(describe(item)));
  if (const JsonView total = components["totals"][name]; !total.is_null())
    fact.more = total.count() - fact.values.size();
  if (fact.values.empty() && fact.more > 0)
    fact.values = {counted(std::exchange(fact.more, 0), "") + " not shown"};
  if (!fact.values.empty()) facts.push_back(std::move(fact));
}

void add_unread(std::vector<Fact>& facts, const JsonView& components, bool gives_reasons) {
  Fact fact{"Components unknown in"};
  for (const JsonView& gap : components.at("unread").at("items").elements())
    fact.values.push_back(shown_text(gap["path"]) + (gives_reasons ? ": " + shown_text(gap["reason"]) : ""));
  fact.more = components["unread"].at("total").count() - fact.values.size();
  if (!fact.values.empty()) facts.push_back(std::move(fact));
}

}  // namespace

std::vector<Fact> component_facts(const JsonView& components, bool is_whole) {
  std::vector<Fact> facts;
  if (components.is_null()) return facts;
  const auto total = [&](const char* name) { return components["totals"].at(name).count(); };
  if (!is_whole) {
    Fact totals{"Components"};
    for (const char* presence : {"shipped", "declared", "development"}) {
      const char* joint = std::string_view(presence) == "development" ? " for " : " ";
      if (total(presence) > 0) totals.values.push_back(counted(total(presence), "") + joint + presence);
    }
    if (!totals.values.empty()) totals.values.back() += " (--kind components)";
    if (!totals.values.empty()) facts.push_back(std::move(totals));
    add_list(facts, components, "presence", "shipped", "Ships", [](const JsonView& item) {
      return shown_text(item["name"]) + " " + shown_text(item["version"]);
    });
  } else {
    const auto describe = [](const JsonView& item) {
      const JsonView evidence = *item.at("evidence").elements().begin();
      const std::string range = shown_text(item["requirement"]);
      return fmt::format("{}{} ({} in {})", shown_text(item["purl"]), range.empty() ? "" : " " + range,
                         shown_text(evidence["source"]), shown_text(evidence["path"]));
    };
    for (const auto& [presence, label] : {std::pair("itself", "Is"),
                                          {"shipped", "Ships"},
                                          {"declared", "Declares"},
                                          {"development", "Declares for development"}})
      add_list(facts, components, "presence", presence, label, describe);
  }
  add_unread(facts, components, is_whole);
  return facts;
}

std::vector<Fact> component_change_facts(const JsonView& components) {
  std::vector<Fact> facts;
  if (components.is_null()) return facts;
  const auto describe = [](const JsonView& item) {
    const auto versions = [&](const char* key) {
      return item[key].is_null() ? "" : printable(join(item[key].strings(), " "));
    };
    const std::string before = versions("old");
    const std::string after = versions("new");
    std::string text = before + (before.empty() || after.empty() ? "" : " → ") + after;
    if (item["change"].is("changed") && before.empty() != after.empty())
      text.insert(0, before.empty() ? "+" : "−");
    const std::string was = item["old_presence"].is_null() ? "" : shown_text(item["old_presence"]) + " → ";
    return fmt::format("{} ({}{})", trim(shown_text(item["name"]) + " " + text), was,
                       shown_text(item["presence"]));
  };
  for (const char* change : {"gained", "lost", "changed"})
    add_list(facts, components, "change", change, fmt::format("Components {}", change), describe);
  add_unread(facts, components, false);
  return facts;
}

}  // namespace rea::cli::diff
