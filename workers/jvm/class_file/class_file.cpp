#include "workers/jvm/class_file/class_file.h"

#include <fmt/core.h>

#include <map>

#include "workers/jvm/sink.h"

namespace rea::jvm {
namespace {

enum Tag : std::uint8_t {
  utf8_tag = 1,
  integer_tag = 3,
  float_tag,
  long_tag,
  double_tag,
  class_tag,
  string_tag,
  field_tag,
  method_tag,
  interface_method_tag,
  name_and_type_tag,
  method_handle_tag = 15,
  method_type_tag,
  dynamic_tag,
  invoke_dynamic_tag,
  module_tag,
  package_tag,
};

// The depth of stack, the number of locals and the length of code come before the instructions.
constexpr std::uint32_t code_header_size = 8;

[[noreturn]] void throw_bad_constant() {
  throw Damage("it refers to a constant that is missing or of the wrong kind");
}

}  // namespace

ClassFile::ClassFile(std::string_view file) {
  bytes = file;
  ByteReader in(file, 8);
  read_pool(in);
  Class& type = classes.emplace_back(Class{.offset = in.position()});
  type.access = in.be16();
  type.name = text(in.be16(), Constant::Kind::type);
  try {
    if (const std::uint16_t super = in.be16()) type.super = text(super, Constant::Kind::type);
    for (std::uint16_t count = in.be16(); count > 0; --count)
      type.interfaces.push_back(text(in.be16(), Constant::Kind::type));
    read_members(in, type);
    const std::uint32_t details = in.position();
    for (const Attribute& attribute : read_attributes(in)) {
      if (attribute.name == "BootstrapMethods") read_bootstraps(attribute.content);
    }
    type.details = details;
    if (!in.is_at_end()) throw Damage("bytes follow the end of the class");
  } catch (const Damage& fault) {
    damage = fault.what();
  }
  is_bootstrap_used_.resize(bootstraps.size());
}

void ClassFile::read_pool(ByteReader& in) {
  constant_count = in.be16();
  // Each entry takes at least three bytes, so a short file cannot ask for much memory.
  if (constant_count > bytes.size() / 3) throw_truncated();
  entries_.resize(constant_count);
  pool_.resize(constant_count);
  is_used_.resize(constant_count);
  for (std::uint32_t index = 1; index < constant_count; ++index) {
    Entry& entry = entries_[index];
    Constant& constant = pool_[index];
    constant.id = index;
    switch (entry.tag = in.u8()) {
      case utf8_tag:
        constant.kind = Constant::Kind::name;
        constant.text = in.take(in.be16());
        break;
      case integer_tag:
      case float_tag:
        constant.kind = entry.tag == integer_tag ? Constant::Kind::int32 : Constant::Kind::float32;
        constant.bits = in.be32();
        break;
      case long_tag:
      case double_tag:
        constant.kind = entry.tag == long_tag ? Constant::Kind::int64 : Constant::Kind::float64;
        constant.bits = in.big(8);
        ++index;
        break;
      case class_tag:
      case string_tag:
      case method_type_tag:
      case module_tag:
      case package_tag: entry.first = in.be16(); break;
      case field_tag:
      case method_tag:
      case interface_method_tag:
      case name_and_type_tag:
        entry.first = in.be16();
        entry.second = in.be16();
        break;
      case method_handle_tag:
        constant.handle = static_cast<HandleKind>(in.u8());
        entry.first = in.be16();
        break;
      case dynamic_tag:
      case invoke_dynamic_tag:
        constant.bootstrap = in.be16();
        entry.second = in.be16();
        break;
      default: throw Damage(fmt::format("its constant pool has an entry of the unknown kind {}", entry.tag));
    }
  }
  // An entry refers only to those of an earlier stage.
  const auto stage_of = [](std::uint8_t tag) {
    if (tag == method_handle_tag) return 2;
    return (tag >= field_tag && tag <= interface_method_tag) || tag == dynamic_tag ||
                   tag == invoke_dynamic_tag
               ? 1
               : 0;
  };
  for (int stage = 0; stage < 3; ++stage) {
    for (std::uint32_t index = 1; index < constant_count; ++index) {
      if (entries_[index].tag >= class_tag && stage_of(entries_[index].tag) == stage)
        resolve(pool_[index], entries_[index]);
    }
  }
}

const Constant& ClassFile::part(std::uint16_t index, Constant::Kind kind) const {
  if (index >= pool_.size() || pool_[index].kind != kind ||
      (kind == Constant::Kind::name && entries_[index].tag != utf8_tag))
    throw_bad_constant();
  return pool_[index];
}

void ClassFile::resolve(Constant& constant, const Entry& entry) const {
  using enum Constant::Kind;
  const auto take_text = [&](Constant::Kind kind) {
    constant.text = part(entry.first, name).text;
    constant.kind = kind;
  };
  const auto take_member = [&](Constant::Kind kind, std::string_view owner) {
    if (entry.second >= pool_.size() || entries_[entry.second].tag != name_and_type_tag) throw_bad_constant();
    constant.member = pool_[entry.second].member;
    constant.member.owner = owner;
    constant.kind = kind;
  };
  switch (entry.tag) {
    case class_tag: return take_text(type);
    case string_tag: return take_text(string);
    case method_type_tag: return take_text(method_type);
    case module_tag:
    case package_tag: return take_text(name);
    case name_and_type_tag:
      constant.member = {{}, part(entry.first, name).text, part(entry.second, name).text};
      return;
    case field_tag: return take_member(field, part(entry.first, type).text);
    case method_tag: return take_member(method, part(entry.first, type).text);
    case interface_method_tag: return take_member(interface_method, part(entry.first, type).text);
    case dynamic_tag: return take_member(dynamic, {});
    case invoke_dynamic_tag: return take_member(call_site, {});
    default: break;
  }
  if (entry.first >= pool_.size() || pool_[entry.first].kind < field ||
      pool_[entry.first].kind > interface_method || constant.handle == HandleKind::none ||
      constant.handle > HandleKind::invoke_interface)
    throw_bad_constant();
  constant.member = pool_[entry.first].member;
  constant.kind = method_handle;
}

void ClassFile::mark_used(std::uint16_t index) const {
  if (index == 0 || is_used_[index]) return;
  is_used_[index] = true;
  mark_used(entries_[index].first);
  mark_used(entries_[index].second);
}

const Constant& ClassFile::constant(std::uint16_t index) const {
  if (index >= pool_.size() || entries_[index].tag == 0) throw_bad_constant();
  mark_used(index);
  const Constant& found = pool_[index];
  if (found.kind >= Constant::Kind::call_site && found.bootstrap < is_bootstrap_used_.size())
    is_bootstrap_used_[found.bootstrap] = true;
  return found;
}

std::string_view ClassFile::text(std::uint16_t index, Constant::Kind kind) const {
  const Constant& found = part(index, kind);
  mark_used(index);
  return found.text;
}

std::vector<ClassFile::Attribute> ClassFile::read_attributes(ByteReader& in) const {
  std::vector<Attribute> attributes;
  for (std::uint16_t count = in.be16(); count > 0; --count) {
    const std::string_view name = text(in.be16());
    attributes.push_back({name, in.take(in.be32())});
  }
  return attributes;
}

void ClassFile::read_members(ByteReader& in, Class& type) {
  const auto read_member = [&](Member& member) {
    member.offset = in.position();
    member.access = in.be16();
    member.name = text(in.be16());
    member.descriptor = text(in.be16());
    member.details = in.position();
    return read_attributes(in);
  };
  for (std::uint16_t count = in.be16(); count > 0; --count) {
    Field field;
    read_member(field);
    type.fields.push_back(field);
  }
  for (std::uint16_t count = in.be16(); count > 0; --count) {
    Method method;
    for (const Attribute& attribute : read_member(method)) {
      if (attribute.name != "Code") continue;
      if (method.code_offset != 0) throw Damage("a method has two bodies");
      const std::string_view code = field(attribute.content, code_header_size, be32(attribute.content, 4));
      method.code_offset = static_cast<std::uint32_t>(code.data() - bytes.data());
      method.code_size = static_cast<std::uint32_t>(code.size());
    }
    type.methods.push_back(method);
  }
}

void ClassFile::read_bootstraps(std::string_view content) {
  if (!bootstraps.empty()) throw Damage("it has two tables of bootstrap methods");
  ByteReader in(content);
  for (std::uint16_t count = in.be16(); count > 0; --count) {
    Bootstrap bootstrap{.method = &constant(in.be16())};
    if (bootstrap.method->kind != Constant::Kind::method_handle) throw_bad_constant();
    for (std::uint16_t arguments = in.be16(); arguments > 0; --arguments)
      bootstrap.arguments.push_back(&constant(in.be16()));
    bootstraps.push_back(std::move(bootstrap));
  }
  if (!in.is_at_end()) throw Damage("bytes follow its bootstrap methods");
}

Code ClassFile::code(const Class& /*owner*/, const Method& method, DebugNames names) const {
  ByteReader in(bytes, method.code_offset - code_header_size - 4);
  in = ByteReader(in.take(in.be32()));
  Code code;
  code.stack = in.be16();
  code.slots = in.be16();
  code.instructions = decode_jvm(in.take(in.be32()), *this);
  for (std::uint16_t count = in.be16(); count > 0; --count) {
    Handler& handler = code.handlers.emplace_back(Handler{in.be16(), in.be16(), in.be16()});
    if (const std::uint16_t type = in.be16()) handler.type = text(type, Constant::Kind::type);
  }
  check_targets(code);
  if (names == DebugNames::read) read_locals(read_attributes(in), code);
  return code;
}

void ClassFile::read_locals(const std::vector<Attribute>& attributes, Code& code) const {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::string_view> signatures;  // by start and slot
  for (const Attribute& attribute : attributes) {
    const bool is_generic = attribute.name == "LocalVariableTypeTable";
    if (!is_generic && attribute.name != "LocalVariableTable") continue;
    ByteReader in(attribute.content);
    for (std::uint16_t count = in.be16(); count > 0; --count) {
      Local local{.start = in.be16()};
      local.end = local.start + in.be16();
      local.name = text(in.be16());
      local.descriptor = text(in.be16());
      local.slot = in.be16();
      if (is_generic) {
        signatures[{local.start, local.slot}] = local.descriptor;
      } else {
        code.locals.push_back(local);
      }
    }
  }
  for (Local& local : code.locals) {
    if (const auto found = signatures.find({local.start, local.slot}); found != signatures.end())
      local.signature = found->second;
  }
}

void ClassFile::describe_rest(const std::function<Sink&()>& next) const {
  // Stack maps name classes, and so does a compiler that has copied a constant from one. Neither is ever
  // loaded.
  const auto is_plain_class = [](const Constant& each) {
    return each.kind == Constant::Kind::type && each.text.size() < 256 &&
           each.text.find_first_of(" .:\"'") == each.text.npos;
  };
  const auto unused = [&]() -> Sink& {
    Sink& sink = next();
    sink.word("unused constant ");
    return sink;
  };
  for (std::size_t index = 0; index < bootstraps.size(); ++index) {
    if (!is_bootstrap_used_[index])
      unused().constant({.kind = Constant::Kind::call_site, .bootstrap = static_cast<std::uint32_t>(index)});
  }
  for (std::uint32_t index = 1; index < constant_count; ++index) {
    if (is_plain_class(pool_[index])) mark_used(static_cast<std::uint16_t>(index));
  }
  for (std::uint32_t index = 1; index < constant_count; ++index) {
    if (is_used_[index] || pool_[index].kind == Constant::Kind::none) continue;
    if (entries_[index].tag == utf8_tag) {
      unused().string(pool_[index].text);
    } else if (entries_[index].tag != string_tag) {
      unused().constant(pool_[index]);
    }
  }
}

}  // namespace rea::jvm
