#include <fmt/core.h>

#include <cstdlib>
#include <memory>

#include "ipc/shared/digest.h"
#include "workers/content/keys.h"
#include "workers/plist/plist.h"

namespace rea::content {
namespace {

using Allocated = std::unique_ptr<void, decltype(&std::free)>;

template <class Value>
Value value_of(plist_t node, void (*get)(plist_t, Value*)) {
  Value value{};
  get(node, &value);
  return value;
}

std::string text_of(plist_t node) {
  std::uint64_t length = 0;
  switch (plist_get_node_type(node)) {
    case PLIST_BOOLEAN: return value_of(node, plist_get_bool_val) != 0 ? "true" : "false";
    case PLIST_UINT: return std::to_string(static_cast<std::int64_t>(value_of(node, plist_get_uint_val)));
    case PLIST_REAL: return fmt::format("{:#}", value_of(node, plist_get_real_val));
    case PLIST_UID: return fmt::format("uid({})", value_of(node, plist_get_uid_val));
    case PLIST_STRING: {
      const char* text = plist_get_string_ptr(node, &length);
      return json_string({text, length});
    }
    case PLIST_DATA: {
      const char* data = plist_get_data_ptr(node, &length);
      return fmt::format("data({} bytes, sha256 {})", length, sha256({data, length}).hex());
    }
    case PLIST_DATE: {
      std::int32_t seconds = 0;
      std::int32_t microseconds = 0;
      plist_get_date_val(node, &seconds, &microseconds);
      return fmt::format("date({}.{:06} s after 2001)", seconds, microseconds);
    }
    default: return "null";
  }
}

bool walk(plist_t node, Flattener& flattener);

bool walk_members(plist_t dictionary, Flattener& flattener) {
  plist_dict_iter iterator = nullptr;
  plist_dict_new_iter(dictionary, &iterator);
  const Allocated iterator_owner(iterator, std::free);
  for (;;) {
    char* key = nullptr;
    plist_t member = nullptr;
    plist_dict_next_item(dictionary, iterator, &key, &member);
    const Allocated key_owner(key, std::free);
    if (member == nullptr) return true;
    flattener.name(key != nullptr ? key : "");
    if (!walk(member, flattener)) return false;
  }
}

bool walk(plist_t node, Flattener& flattener) {
  const plist_type type = plist_get_node_type(node);
  if (type == PLIST_DICT) return flattener.open(false) && walk_members(node, flattener) && flattener.close();
  if (type != PLIST_ARRAY) return flattener.scalar(text_of(node));
  if (!flattener.open(true)) return false;
  for (std::uint32_t index = 0; index < plist_array_get_size(node); ++index) {
    if (!walk(plist_array_get_item(node, index), flattener)) return false;
  }
  return flattener.close();
}

}  // namespace

bool looks_like_plist(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 256);
  return head.starts_with("bplist00") || (head.starts_with("<") && head.find("<plist") != head.npos);
}

std::optional<KeyedValues> flatten_plist(std::string_view bytes) {
  if (!looks_like_plist(bytes)) return std::nullopt;
  const Plist root = parse_plist(bytes);
  Flattener flattener;
  if (root == nullptr || !walk(root.get(), flattener)) return std::nullopt;
  return flattener.take();
}

}  // namespace rea::content
