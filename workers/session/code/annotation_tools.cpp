// Names, comments and bookmarks. They last for the session and never touch the file.

#include "workers/session/code/families.h"
#include "workers/session/code/shapes.h"
#include "workers/session/json/json_view.h"

namespace rea::analysis {
namespace {

constexpr int longest_name = 1024;
constexpr int longest_comment = 16384;
constexpr std::uint32_t most_bookmarks = 100000;

// An empty name or comment removes it.
std::optional<std::string> unless_empty(std::string text) {
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

Tool setter(std::string name, std::string description, AnnotationKind kind, Field text) {
  const std::string field = text.name;
  return {.name = std::move(name),
          .description = std::move(description),
          .input = {address_field(), std::move(text).required()},
          .write =
              [kind, field](CodeBrowser& browser, JsonWriter& out) {
                out.value(browser.annotate(
                    {kind, browser.address_or_cursor(), unless_empty(browser.arguments.text(field))}));
              },
          .is_destructive = true};
}

void set_addresses_names(CodeBrowser& browser, JsonWriter& out) {
  const CanonicalJson names(browser.arguments.json("names"));
  // Every address is resolved first, so that a mistyped one changes nothing.
  std::vector<std::pair<std::string, Annotation>> changes;
  for (const JsonView& entry : JsonView(names).members())
    changes.push_back(
        {entry.key(), {AnnotationKind::name, browser.resolve(entry.key()), unless_empty(entry.string())}});
  out.begin_object();
  for (const auto& [key, annotation] : changes) out.field(key, browser.annotate(annotation));
  out.end_object();
}

void set_bookmark(CodeBrowser& browser, JsonWriter& out) {
  const std::string name = browser.arguments.optional_text("name").value_or("");
  out.value(browser.annotate({AnnotationKind::bookmark, browser.address_or_cursor(), name}));
}

void unset_bookmark(CodeBrowser& browser, JsonWriter& out) {
  out.value(browser.annotate({AnnotationKind::bookmark, browser.address_or_cursor(), std::nullopt}));
}

void list_bookmarks(CodeBrowser& browser, JsonWriter& out) {
  out.begin_array();
  for (const Item& bookmark : browser.list({.listing = Listing::bookmarks, .limit = most_bookmarks}).items)
    out.begin_object()
        .field("address", address_text(bookmark.address))
        .field("name", unless_empty(bookmark.text))
        .end_object();
  out.end_array();
}

}  // namespace

void add_annotation_tools(Catalog& catalog) {
  const auto add = [&](Tool tool) {
    tool.mutation = Mutation::annotations;
    add_inspection(catalog, std::move(tool));
  };
  const Field name = Field::text("name").between(0, longest_name);
  const Field comment = Field::text("comment").between(0, longest_comment);
  add(setter("set_address_name",
             "Name an address for this session; false if the name is taken. Empty removes it.",
             AnnotationKind::name, name));
  add({.name = "set_addresses_names",
       .description = "Name several addresses at once.",
       .input = {Field::map("names", name, "Address to name.").required()},
       .write = set_addresses_names,
       .is_destructive = true,
       .has_brief = true});
  add(setter("set_comment", "Set the comment at an address. Empty removes it.", AnnotationKind::comment,
             comment));
  add(setter("set_inline_comment", "Set the inline comment at an address. Empty removes it.",
             AnnotationKind::inline_comment, comment));
  add({"set_bookmark", "Bookmark an address.", {address_field(), name}, set_bookmark});
  add({.name = "unset_bookmark",
       .description = "Remove a bookmark.",
       .input = {address_field()},
       .write = unset_bookmark,
       .is_destructive = true});
  add_inspection(catalog, with_brief({"list_bookmarks", "The bookmarks, by address.", {}, list_bookmarks}));
}

}  // namespace rea::analysis
