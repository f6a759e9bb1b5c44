#include "workers/android/xml.h"

#include <expat.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "ipc/shared/words.h"
#include "workers/streams/bytes.h"

namespace rea::android {
namespace {

constexpr std::string_view android_namespace = "http://schemas.android.com/apk/res/android";

enum XmlChunk : std::uint16_t {
  namespace_start = 0x0100,
  element_start = 0x0102,
  element_end,
  character_data,
  resource_map = 0x0180,
};

// Android knows its attributes by number, so an app can give them any names, or swap them. These are the ones
// that decide what it may do.
using KnownAttribute = std::pair<std::uint32_t, std::string_view>;
constexpr auto known_attributes = std::to_array<KnownAttribute>({
    {0x01010000, "theme"},
    {0x01010001, "label"},
    {0x01010002, "icon"},
    {0x01010003, "name"},
    {0x01010006, "permission"},
    {0x01010007, "readPermission"},
    {0x01010008, "writePermission"},
    {0x01010009, "protectionLevel"},
    {0x0101000b, "sharedUserId"},
    {0x0101000e, "enabled"},
    {0x0101000f, "debuggable"},
    {0x01010010, "exported"},
    {0x01010011, "process"},
    {0x01010018, "authorities"},
    {0x01010024, "value"},
    {0x01010027, "scheme"},
    {0x01010028, "host"},
    {0x0101020c, "minSdkVersion"},
    {0x0101021b, "versionCode"},
    {0x0101021c, "versionName"},
    {0x01010270, "targetSdkVersion"},
    {0x01010271, "maxSdkVersion"},
    {0x010104ec, "usesCleartextTraffic"},
    {0x01010527, "networkSecurityConfig"},
});

class BinaryXmlReader {
 public:
  BinaryXmlReader(std::string_view bytes, const ResourceNames& names, Xml& xml)
      : bytes_(bytes), names_(names), xml_(xml) {}

  void read() {
    // Android checks neither the type nor much else of the outermost chunk.
    const std::size_t header_size = le16(bytes_, 2);
    const std::size_t size =
        std::clamp<std::size_t>(le32(bytes_, 4), std::min(header_size, bytes_.size()), bytes_.size());
    for (std::string_view rest = field(bytes_, header_size, size - header_size); !rest.empty();)
      read(Chunk::take(rest));
    if (size < le32(bytes_, 4)) throw_truncated();
  }

 private:
  void read(const Chunk& chunk) {
    const std::string_view body = chunk.body;
    // Tables count only before the first node.
    if (chunk.type == string_pool_chunk && !has_begun_) strings_ = StringPool(chunk, bytes_.size());
    if (chunk.type == resource_map && !has_begun_) ids_ = body;
    has_begun_ = has_begun_ || (chunk.type >= namespace_start && chunk.type < resource_map);
    if (chunk.type == namespace_start) {
      const std::string uri = strings_.at(le32(body, 4));
      const std::string prefix = prefixes_[uri] =
          uri == android_namespace ? "android" : strings_.at(le32(body, 0));
      declarations_.emplace_back("xmlns:" + prefix, uri);
    }
    if (chunk.type == element_start) read_element(body);
    if (chunk.type == element_end && depth_ > 0) --depth_;
    if (chunk.type == character_data)
      xml_.elements.push_back({.depth = depth_, .text = strings_.at(le32(body, 0))});
  }

  [[nodiscard]] std::string attribute_name(std::uint32_t uri, std::uint32_t index) const {
    const std::uint32_t id = index < ids_.size() / 4 ? le32(ids_, 4 * std::uint64_t{index}) : 0;
    if (const auto known = std::ranges::find(known_attributes, id, &KnownAttribute::first);
        known != known_attributes.end())
      return "android:" + std::string(known->second);
    const std::string name = strings_.at(index);
    const auto declared = prefixes_.find(strings_.at(uri));
    std::string whole = (id >> 24 == 1                 ? "android:"
                         : declared != prefixes_.end() ? declared->second + ":"
                                                       : "") +
                        name;
    const bool is_borrowed =
        whole.starts_with("android:") &&
        std::ranges::count(known_attributes, std::string_view(whole).substr(8), &KnownAttribute::second) > 0;
    return name.empty() || is_borrowed ? fmt::format("{}_{:#010x}", whole, id) : whole;
  }

  void read_element(std::string_view body) {
    constexpr std::size_t attribute_size = 20;
    Element element{.name = strings_.at(le32(body, 4)),
                    .depth = depth_++,
                    .attributes = std::exchange(declarations_, {})};
    if (element.name.empty()) element.name = "_";
    const std::uint64_t step = le16(body, 10);
    if (le16(body, 12) > 0 && step < attribute_size) throw Damage("the attributes of an element overlap");
    for (std::uint64_t index = 0; index < le16(body, 12); ++index) {
      const std::string_view record = field(body, le16(body, 8) + index * step, attribute_size);
      element.attributes.emplace_back(
          attribute_name(le32(record, 0), le32(record, 4)),
          value_text(static_cast<std::uint8_t>(record[15]), le32(record, 16), strings_, names_));
    }
    xml_.elements.push_back(std::move(element));
  }

  std::string_view bytes_;
  const ResourceNames& names_;
  Xml& xml_;
  StringPool strings_;
  std::string_view ids_;                         // of the attributes that the first strings name
  std::map<std::string, std::string> prefixes_;  // by namespace
  std::vector<std::pair<std::string, std::string>> declarations_;
  std::uint32_t depth_ = 0;
  bool has_begun_ = false;
};

void read_text_xml(std::string_view text, Xml& xml) {
  struct State {
    Xml& xml;
    std::uint32_t depth = 0;
  } state{xml};
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreateNS(nullptr, ' '),
                                                                            XML_ParserFree);
  if (!parser || text.size() > INT32_MAX) throw Damage("it is too large");
  XML_SetUserData(parser.get(), &state);
  XML_SetElementHandler(
      parser.get(),
      [](void* data, const char* name, const char** attributes) {
        State& found = *static_cast<State*>(data);
        Element& element = found.xml.elements.emplace_back(Element{.name = name, .depth = found.depth++});
        for (; *attributes != nullptr; attributes += 2) {
          std::string whole = attributes[0];
          if (whole.starts_with(std::string(android_namespace) + ' '))
            whole.replace(0, android_namespace.size() + 1, "android:");
          element.attributes.emplace_back(std::move(whole), attributes[1]);
        }
      },
      [](void* data, const char*) { --static_cast<State*>(data)->depth; });
  XML_SetCharacterDataHandler(parser.get(), [](void* data, const char* start, int size) {
    State& found = *static_cast<State*>(data);
    const std::string_view piece = trim({start, static_cast<std::size_t>(size)});
    if (!piece.empty()) found.xml.elements.push_back({.depth = found.depth, .text = std::string(piece)});
  });
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE) != XML_STATUS_OK)
    throw Damage(XML_ErrorString(XML_GetErrorCode(parser.get())));
}

// Nothing in a name or a value can then pass for markup, or begin a line.
std::string escaped(std::string_view text, std::string_view also = {}) {
  std::string out;
  for (const char c : text) {
    const std::size_t entity = std::string_view("&<>\"").find(c);
    if (entity != std::string_view::npos) {
      out += std::array{"&amp;", "&lt;", "&gt;", "&quot;"}[entity];
    } else if (static_cast<unsigned char>(c) < ' ' || also.find(c) != also.npos) {
      out += fmt::format("&#{};", int{c});
    } else {
      out += c;
    }
  }
  return out;
}

std::string escaped_name(std::string_view name) {
  return escaped(name, " =/!?");
}

}  // namespace

std::optional<std::string_view> Element::attribute(std::string_view wanted) const {
  for (const auto& [key, value] : attributes) {
    if (key == wanted) return value;
  }
  return std::nullopt;
}

bool is_binary_xml(std::string_view bytes) {
  return has_at(bytes, 1, {"\0\x08\0", 3}) && has_at(bytes, 8, {"\1\0\x1c\0", 4});
}

Xml read_xml(std::string_view bytes, const ResourceNames& names) {
  Xml xml;
  try {
    if (bytes.substr(0, 4).find('\0') != bytes.npos && bytes.substr(0, 4).find('<') == bytes.npos) {
      BinaryXmlReader(bytes, names, xml).read();
    } else {
      read_text_xml(bytes, xml);
    }
  } catch (const Damage& fault) {
    xml.damage = fault.what();
  }
  return xml;
}

std::string text_of(const Xml& xml) {
  constexpr std::size_t widest_line = 100;
  const auto indent = [](std::size_t depth) {
    return std::string(2 * std::min<std::size_t>(depth, 32), ' ');
  };
  std::string text;
  std::vector<const Element*> open;
  const auto close_to = [&](std::size_t depth) {
    for (; open.size() > depth; open.pop_back())
      text += indent(open.size() - 1) + "</" + escaped_name(open.back()->name) + ">\n";
  };
  for (const Element& element : xml.elements) {
    close_to(element.depth);
    text += indent(element.depth);
    if (element.name.empty()) {
      text += escaped(element.text) + '\n';
      continue;
    }
    std::size_t width = 2 * std::size_t{element.depth} + element.name.size();
    for (const auto& [name, value] : element.attributes) width += name.size() + value.size() + 4;
    const std::string gap =
        width > widest_line && element.attributes.size() > 1 ? '\n' + indent(element.depth + 2) : " ";
    text += '<' + escaped_name(element.name);
    for (const auto& [name, value] : element.attributes)
      text += gap + escaped_name(name) + "=\"" + escaped(value) + '"';
    const bool has_children = &element != &xml.elements.back() && (&element + 1)->depth > element.depth;
    text += has_children ? ">\n" : "/>\n";
    if (has_children) open.push_back(&element);
  }
  close_to(0);
  return text;
}

}  // namespace rea::android
