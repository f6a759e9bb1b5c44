#include <set>

#include "ipc/shared/json.h"
#include "workers/content/keys.h"

namespace rea::content {
namespace {

// Accepts everything. Events need no tree, so depth costs no stack.
class Listener : public Json::json_sax_t {
 public:
  bool null() override { return scalar("null"); }
  bool boolean(bool value) override { return scalar(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return scalar(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return scalar(std::to_string(value)); }
  bool number_float(double, const std::string& text) override { return scalar(text); }
  bool string(std::string&) override { return true; }
  bool binary(binary_t&) override { return false; }
  bool key(std::string&) override { return true; }
  bool start_object(std::size_t) override { return open(false); }
  bool end_object() override { return close(); }
  bool start_array(std::size_t) override { return open(true); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t, const std::string&, const Json::exception&) override { return false; }

  // The parser takes a NUL for the end of its input and would ignore what follows.
  bool read(std::string_view text) { return text.find('\0') == text.npos && Json::sax_parse(text, this); }

 private:
  virtual bool scalar(const std::string&) { return true; }
  virtual bool open(bool /*is_array*/) { return true; }
  virtual bool close() { return true; }
};

class VisitingListener : public Listener {
 public:
  explicit VisitingListener(TreeVisitor& visitor) : visitor_(visitor) {}

  bool string(std::string& text) override { return visitor_.scalar(json_string(text)); }
  bool key(std::string& name) override {
    visitor_.name(name);
    return true;
  }

 private:
  bool scalar(const std::string& text) override { return visitor_.scalar(text); }
  bool open(bool is_array) override { return visitor_.open(is_array); }
  bool close() override { return visitor_.close(); }

  TreeVisitor& visitor_;
};

class SourceMapListener : public Listener {
 public:
  bool key(std::string& name) override {
    static const std::set<std::string> known{"version",        "file",     "sourceRoot", "sources",
                                             "sourcesContent", "mappings", "names",      "sections",
                                             "ignoreList",     "debugId",  "debug_id",   "lineCount"};
    if (depth_ != 1) return true;
    has_mappings |= name == "mappings" || name == "sections";
    return known.contains(name) || name.starts_with("x_");
  }

  bool has_mappings = false;

 private:
  bool open(bool) override { return ++depth_ > 0; }
  bool close() override { return depth_-- > 0; }

  std::size_t depth_ = 0;
};

// Nearly all of a source map is a few long strings, which are far quicker to skip than to decode.
std::string with_long_strings_cut(std::string_view text) {
  constexpr std::size_t longest_kept = 256;
  std::string result;
  for (std::size_t open = text.find('"'); open != text.npos; open = text.find('"')) {
    std::size_t close = open;
    do {
      close = text.find('"', close + 1);
    } while (close != text.npos && (close - text.find_last_not_of('\\', close - 1)) % 2 == 0);
    if (close == text.npos) break;
    const bool is_cut =
        close - open > longest_kept && text.substr(open, close - open).find('\n') == text.npos;
    result.append(text.substr(0, is_cut ? open + 1 : close)).push_back('"');
    text.remove_prefix(close + 1);
  }
  return result.append(text);
}

}  // namespace

bool walk_json(std::string_view text, TreeVisitor& visitor) {
  return VisitingListener(visitor).read(text);
}

std::optional<KeyedValues> flatten_json(std::string_view text) {
  Flattener flattener;
  return walk_json(text, flattener) ? std::optional(flattener.take()) : std::nullopt;
}

bool is_json(std::string_view text) {
  return Listener().read(text);
}

bool is_source_map(std::string_view text) {
  SourceMapListener listener;
  return listener.read(with_long_strings_cut(text)) && listener.has_mappings;
}

}  // namespace rea::content
