#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// JSON, YAML, TOML and property lists as flat lists, which can be compared by key whatever their layout.
namespace rea::content {

struct KeyedValue {
  std::string key;    // scripts.test, files[], authors[0].name, exports["./a"]
  std::string value;  // as JSON writes it

  bool operator==(const KeyedValue&) const = default;
};

// In document order, with repeated keys kept.
using KeyedValues = std::vector<KeyedValue>;

// Nothing if the text is malformed, or too deep or large to be worth reading by key.
std::optional<KeyedValues> flatten_json(std::string_view text);
std::optional<KeyedValues> flatten_plist(std::string_view bytes);
std::optional<KeyedValues> flatten_toml(std::string_view text);
// Tags are ignored, every scalar is a string, and an alias is "*".
std::optional<KeyedValues> flatten_yaml(std::string_view text);

bool is_json(std::string_view text);
bool looks_like_plist(std::string_view bytes);

// True for JSON with a source map's keys and no others. The name alone proves nothing: Node.js
// runs a file of any name.
bool is_source_map(std::string_view text);

// A line "key: value" for each, sorted by key.
std::string as_lines(KeyedValues values);

// Is told of a document's values in order. Those that return false, as for one that has proved too deep or
// too large, end the walk.
class TreeVisitor {
 public:
  virtual ~TreeVisitor() = default;

  virtual bool open(bool is_array) = 0;
  virtual bool close() = 0;
  virtual bool scalar(std::string value) = 0;  // as JSON writes it
  virtual void name(std::string_view key) = 0;
};

// False if the text is malformed or the visitor ended the walk.
bool walk_json(std::string_view text, TreeVisitor& visitor);
bool walk_toml(std::string_view text, TreeVisitor& visitor);
bool walk_yaml(std::string_view text, TreeVisitor& visitor);

// Builds a flat list from a walk over a tree.
class Flattener final : public TreeVisitor {
 public:
  bool open(bool is_array) override;
  bool close() override;
  bool scalar(std::string value) override;
  void name(std::string_view key) override;

  KeyedValues take() { return std::move(values_); }

 private:
  struct Level {
    std::string path;
    bool is_array = false;
    std::size_t count = 0;
    std::set<std::string> containers;  // the paths of those among an object's members
  };

  bool add(std::string key, std::string value);

  std::vector<Level> levels_;
  std::string member_path_;
  KeyedValues values_;
  std::size_t bytes_ = 0;
};

std::string json_string(std::string_view text);
// The text of a value that is a string; any other as it stands.
std::string plain_text(std::string_view value);

}  // namespace rea::content
