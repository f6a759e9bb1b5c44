#include "workers/content/components/document.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "ipc/shared/words.h"
#include "workers/content/components/claims.h"
#include "workers/content/keys.h"

namespace rea::content::components {
namespace {

class DocumentBuilder final : public TreeVisitor {
 public:
  bool open(bool /*is_array*/) override {
    open_.push_back({.key = std::exchange(key_, {})});
    return open_.size() <= deepest && ++count_ <= most_values;
  }

  bool close() override {
    Document finished = std::move(open_.back());
    open_.pop_back();
    open_.back().members.push_back(std::move(finished));
    return true;
  }

  bool scalar(std::string value) override {
    open_.back().members.push_back({std::exchange(key_, {}), value == "null" ? "" : plain_text(value)});
    return ++count_ <= most_values;
  }

  void name(std::string_view key) override { key_ = key; }

  // Its members are the values at the top.
  static Document build(bool (*walk)(std::string_view, TreeVisitor&), std::string_view text,
                        std::string_view language) {
    DocumentBuilder builder;
    if (walk(text, builder)) return std::move(builder.open_.front());
    throw MalformedSource(builder.open_.size() > deepest || builder.count_ > most_values
                              ? "it is nested too deeply or has too many values"
                              : fmt::format("it is not valid {}", language));
  }

 private:
  static constexpr std::size_t deepest = 128;
  static constexpr std::size_t most_values = 2'000'000;

  std::vector<Document> open_{1};
  std::string key_;
  std::size_t count_ = 0;
};

// Entities are left as they are: names and versions have none.
bool walk_xml(std::string_view text, TreeVisitor& visitor) {
  std::size_t depth = 0;
  std::optional<std::string> leaf;  // the text of the latest element, until it proves to have children
  while (true) {
    const std::string_view content = text.substr(0, text.find('<'));
    if (leaf) *leaf += content;
    text.remove_prefix(content.size());
    if (text.empty()) return depth == 0;
    const std::string_view closer = text.starts_with("<!--")        ? "-->"
                                    : text.starts_with("<![CDATA[") ? "]]>"
                                                                    : ">";
    const std::size_t end = text.find(closer);
    if (end == std::string_view::npos) return false;
    const std::string_view tag = text.substr(1, end - 1);
    text.remove_prefix(end + closer.size());
    if (tag.starts_with('!') || tag.starts_with('?')) continue;
    if (!tag.starts_with('/')) {
      if (leaf && !visitor.open(false)) return false;
      visitor.name(tag.substr(0, tag.find_first_of(" \t\r\n/")));
      leaf.emplace();
      ++depth;
      if (!tag.ends_with('/')) continue;
    }
    if (depth-- == 0 || !(leaf ? visitor.scalar(json_string(trim(*leaf))) : visitor.close())) return false;
    leaf.reset();
  }
}

}  // namespace

Document Document::of_xml(std::string_view text) {
  return DocumentBuilder::build(walk_xml, text, "XML");
}

Document Document::of_json(std::string_view text) {
  return std::move(DocumentBuilder::build(walk_json, text, "JSON").members.at(0));
}

Document Document::of_toml(std::string_view text) {
  return std::move(DocumentBuilder::build(walk_toml, text, "TOML").members.at(0));
}

Document Document::of_yaml(std::string_view text) {
  return DocumentBuilder::build(walk_yaml, text, "YAML");
}

const Document& Document::operator[](std::string_view name) const {
  static const Document absent;
  const auto found = std::find_if(members.rbegin(), members.rend(),
                                  [&](const Document& member) { return member.key == name; });
  return found == members.rend() ? absent : *found;
}

bool Document::has(std::string_view name) const {
  return (*this)[name].key == name;
}

}  // namespace rea::content::components
