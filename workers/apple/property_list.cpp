#include "workers/apple/property_list.h"

#include <openssl/evp.h>

#include <memory>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "workers/apple/cursor.h"
#include "workers/plist/plist.h"

namespace rea::apple {
namespace {

constexpr std::size_t largest_file = 16 << 20;
constexpr int deepest_nesting = 48;  // leaves room for the Evidence around it

using Allocated = std::unique_ptr<void, decltype(&std::free)>;

template <class Value>
Value scalar(plist_t node, void (*get)(plist_t, Value*)) {
  Value value{};
  get(node, &value);
  return value;
}

std::string base64(plist_t node) {
  std::uint64_t length = 0;
  const char* data = plist_get_data_ptr(node, &length);
  std::string text(length / 3 * 4 + 5, '\0');
  text.resize(static_cast<std::size_t>(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                                                       reinterpret_cast<const unsigned char*>(data),
                                                       static_cast<int>(length))));
  return text;
}

// A scalar as libplist writes it. Its getters lose dates after 2069 and the sign of an integer.
std::string written(plist_t node, const std::string& tag) {
  char* xml = nullptr;
  std::uint32_t length = 0;
  plist_to_xml(node, &xml, &length);
  const Allocated owner(xml, std::free);
  const std::string_view text(xml, length);
  const std::size_t opening = text.find(tag);
  if (opening == std::string_view::npos) throw_malformed("property list", "has a value that is out of range");
  const std::string_view rest = text.substr(opening + tag.size());
  return std::string(rest.substr(0, rest.find_first_of("Z<")));
}

std::string date(plist_t node) {
  return written(node, "<date>") + ".000Z";
}

// A JSON number holds 53 bits; a longer integer is kept whole as text.
Json integer(plist_t node) {
  const auto value = static_cast<std::int64_t>(scalar(node, plist_get_uint_val));
  constexpr std::int64_t exact = std::int64_t{1} << 53;
  if (value < 0 && !written(node, "<integer>").starts_with('-')) return written(node, "<integer>");
  return value > exact || value < -exact ? Json(std::to_string(value)) : Json(value);
}

Json convert(plist_t node, int depth);

Json dictionary(plist_t node, int depth) {
  plist_dict_iter iterator = nullptr;
  plist_dict_new_iter(node, &iterator);
  const Allocated iterator_owner(iterator, std::free);
  Json members = Json::object();
  while (true) {
    char* key = nullptr;
    plist_t member = nullptr;
    plist_dict_next_item(node, iterator, &key, &member);
    const Allocated key_owner(key, std::free);
    if (member == nullptr) return members;
    members[to_valid_utf8(key != nullptr ? key : "")] = convert(member, depth + 1);
  }
}

Json convert(plist_t node, int depth) {
  if (depth > deepest_nesting) throw_malformed("property list", "is nested more than 48 deep");
  switch (plist_get_node_type(node)) {
    case PLIST_DICT: return dictionary(node, depth);
    case PLIST_ARRAY: {
      Json items = Json::array();
      for (std::uint32_t index = 0; index < plist_array_get_size(node); ++index) {
        items.push_back(convert(plist_array_get_item(node, index), depth + 1));
      }
      return items;
    }
    case PLIST_STRING: return plist_get_string_ptr(node, nullptr);
    case PLIST_BOOLEAN: return scalar(node, plist_get_bool_val) != 0;
    case PLIST_UINT: return integer(node);
    case PLIST_REAL: return scalar(node, plist_get_real_val);
    case PLIST_UID: return {{"CF$UID", scalar(node, plist_get_uid_val)}};
    case PLIST_DATA: return base64(node);
    case PLIST_DATE: return date(node);
    default: return nullptr;
  }
}

std::pair<const char*, Json> read_with_format(std::string_view bytes) {
  if (bytes.size() > largest_file) throw_malformed("property list", "is larger than 16 MiB");
  const bool is_binary = bytes.starts_with("bplist");
  const std::string text = is_binary ? std::string(bytes) : decode_saved_text(std::string(bytes));
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start != std::string::npos && (text[start] == '{' || text[start] == '[')) {
    try {
      return {"json", parse_json(text, {.max_depth = deepest_nesting})};
    } catch (const JsonSyntaxError& fault) {
      throw_malformed("property list", std::string("is not valid JSON: ") + fault.what());
    }
  }

  if (const std::string excess = plist_excess(text, deepest_nesting); !excess.empty())
    throw_malformed("property list", excess);
  const Plist root = parse_plist(text);
  if (root == nullptr) throw_malformed("property list", "is damaged, or not XML, binary or JSON");
  return {is_binary ? "binary" : "xml", convert(root.get(), 0)};
}

}  // namespace

Json read_property_list(std::string_view bytes) {
  return read_with_format(bytes).second;
}

Json describe_property_list(std::string_view bytes) {
  const auto [format, value] = read_with_format(bytes);
  Json bundle;
  for (const auto& [ours, theirs] : {std::pair{"identifier", "CFBundleIdentifier"},
                                     {"executable", "CFBundleExecutable"},
                                     {"name", "CFBundleName"},
                                     {"version", "CFBundleVersion"},
                                     {"short_version", "CFBundleShortVersionString"}}) {
    bundle[ours] = value.contains(theirs) && value[theirs].is_string() ? value[theirs] : Json();
  }
  return {{"format", format}, {"value", value}, {"bundle", bundle}};
}

}  // namespace rea::apple
