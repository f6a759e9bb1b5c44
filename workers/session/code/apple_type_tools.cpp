// Objective-C and Swift types, told by the names that their runtimes give them.

#include <array>
#include <map>
#include <set>

#include "workers/session/code/families.h"
#include "workers/session/code/shapes.h"

namespace rea::analysis {
namespace {

constexpr std::uint32_t page_size = 5000;

// One for each distinct name that matches `expression` and holds the `pattern` argument.
std::vector<Item> named_like(const CodeBrowser& browser, Listing listing, const char* expression) {
  const std::string pattern = browser.arguments.optional_text("pattern").value_or("");
  ListQuery query{.listing = listing,
                  .matching = Matching::regex,
                  .pattern = expression,
                  .case_sensitive = true,
                  .limit = page_size};
  std::vector<Item> found;
  std::set<std::string> seen;
  for (std::uint64_t total = 1; query.offset < total; query.offset += page_size) {
    Page<Item> page = browser.list(query);
    total = page.total;
    for (Item& item : page.items) {
      if (item.text.find(pattern) != std::string::npos && seen.insert(item.text).second)
        found.push_back(std::move(item));
    }
  }
  return found;
}

void write_first(JsonWriter& out, const std::vector<Item>& items, std::size_t most) {
  out.begin_array();
  for (std::size_t index = 0; index < std::min(items.size(), most); ++index) write_id(out, items[index]);
  out.end_array();
}

void write_classes(JsonWriter& out, const std::vector<Item>& classes) {
  write_first(out.begin_object().key("classes"), classes, 100);
  out.field("count", classes.size()).end_object();
}

constexpr const char* only_old_swift_names =
    "Only `_Tt` names are counted. For those of Swift 5 and later, call search_procedures with `$s`.";

void swift_classes(CodeBrowser& browser, JsonWriter& out) {
  browser.limitations.emplace_back(only_old_swift_names);
  write_classes(out, named_like(browser, Listing::procedures, "_TtC"));
}

void get_objc_classes(CodeBrowser& browser, JsonWriter& out) {
  write_classes(out, named_like(browser, Listing::names, R"(OBJC_CLASS|OBJC_\$_CLASS|^_OBJC_)"));
}

void get_objc_protocols(CodeBrowser& browser, JsonWriter& out) {
  const std::vector<Item> protocols = named_like(browser, Listing::names, "OBJC_PROTOCOL|_TtP");
  write_first(out.begin_object().field("count", protocols.size()).key("protocols"), protocols, 100);
  out.end_object();
}

void analyze_swift_types(CodeBrowser& browser, JsonWriter& out) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> prefixes{
      {{"classes", "_TtC"},
       {"structs", "_TtV"},
       {"enums", "_TtO"},
       {"protocols", "_TtP"},
       {"extensions", "_TtE"},
       {"other", ""}}};
  browser.limitations.emplace_back(only_old_swift_names);
  std::map<std::string_view, std::vector<Item>> categories;
  for (const auto& [category, prefix] : prefixes) categories[category];
  const std::vector<Item> types = named_like(browser, Listing::procedures, "_Tt");
  for (const Item& type : types) {
    const std::string_view mangled =
        std::string_view(type.text).substr(std::min(type.text.find("_Tt"), type.text.size()));
    const auto* kind = std::find_if(prefixes.begin(), prefixes.end(),
                                    [&](const auto& each) { return mangled.starts_with(each.second); });
    categories[kind->first].push_back(type);
  }
  out.begin_object().key("categories").begin_object();
  for (const auto& [category, items] : categories) {
    write_first(out.key(category).begin_object().field("count", items.size()).key("items"), items, 50);
    out.end_object();
  }
  out.end_object().field("total", types.size()).end_object();
}

}  // namespace

void add_apple_type_tools(Catalog& catalog) {
  const Field pattern = Field::text("pattern", "Part of the name.").or_default("");
  const auto add = [&](Tool tool) { add_workflow(catalog, with_brief(std::move(tool))); };
  add({"get_objc_classes",
       "Objective-C classes that a program defines or uses.",
       {pattern},
       get_objc_classes});
  add({"get_objc_protocols", "Objective-C and Swift protocols.", {}, get_objc_protocols});
  add({"swift_classes", "Procedures of Swift classes (_TtC names).", {pattern}, swift_classes});
  add({"analyze_swift_types", "Procedures of Swift types (_Tt names), by kind.", {}, analyze_swift_types});
}

}  // namespace rea::analysis
