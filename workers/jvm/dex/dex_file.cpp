#include "workers/jvm/dex/dex_file.h"

#include <algorithm>
#include <unordered_map>

#include "workers/jvm/names.h"
#include "workers/jvm/sink.h"

namespace rea::jvm {
namespace {

// Places in the header. Each table has its count, and then its offset.
constexpr std::uint32_t file_size_field = 0x20;
constexpr std::uint32_t endian_field = 0x28;
constexpr std::uint32_t map_field = 0x34;
constexpr std::uint32_t strings_field = 0x38;
constexpr std::uint32_t classes_field = 0x60;
constexpr std::uint32_t dex_header_size = 0x70;

constexpr std::uint32_t member_id_size = 8;
constexpr std::uint32_t class_record_size = 32;
constexpr std::uint32_t code_item_header_size = 16;

HandleKind handle_kind_of(std::uint16_t number) {
  using enum HandleKind;
  static constexpr std::array kinds{put_static,         get_static,     put_field,
                                    get_field,          invoke_static,  invoke_virtual,
                                    new_invoke_special, invoke_special, invoke_interface};
  if (number >= kinds.size()) throw Damage("it has a method handle of an unknown kind");
  return kinds[number];
}

}  // namespace

DexFile::DexFile(std::string_view file) : budget_(file.size()), is_covered_(file.size()) {
  machine = Machine::dalvik;
  bytes = file;
  if (le32(field(file, 0, dex_header_size), endian_field) != 0x12345678)
    throw Damage("its byte order is not Android's");
  cover(0, dex_header_size);
  read_ids();
  const auto trying = [&](const auto& read) {
    try {
      read();
    } catch (const Damage& fault) {
      if (damage.empty()) damage = fault.what();
    }
  };
  // Since version 41 one file can hold several, each with the size of its own part.
  if (le32(file, file_size_field) > file.size()) damage = "it is shorter than its header says";
  if (le32(file, file_size_field) < file.size() && file.substr(4, 3) >= "041")
    damage = "only the first DEX of this container was read";
  trying([&] { read_map(); });
  const std::uint32_t start = le32(file, classes_field + 4);
  const std::uint64_t end =
      start + field(file, start, std::uint64_t{le32(file, classes_field)} * class_record_size).size();
  cover(start, end);
  for (std::uint32_t offset = start; offset < end; offset += class_record_size)
    trying([&] { read_class(offset); });
}

void DexFile::cover(std::uint64_t start, std::uint64_t end) const {
  std::fill(is_covered_.begin() + static_cast<std::ptrdiff_t>(start),
            is_covered_.begin() + static_cast<std::ptrdiff_t>(end), true);
}

const Constant& DexFile::constant(Table table, std::uint32_t index) const {
  if (index >= tables_[table].size())
    throw Damage("it refers to a string, type or member that it does not have");
  if (table == strings) is_string_used_[index] = true;
  return tables_[table][index];
}

std::string_view DexFile::descriptor_of(std::uint32_t type) const {
  return descriptors_[constant(types, type).id - tables_[strings].size()];
}

template <class Read>
void DexFile::read_table(Table table, std::uint64_t count, std::uint64_t offset, unsigned record_size,
                         Read read) {
  if (count == 0) return;
  if (!tables_[table].empty()) throw Damage("its map lists a table twice");
  ByteReader in(field(bytes, offset, count * record_size));
  cover(offset, offset + count * record_size);
  table_offsets_[table] = static_cast<std::uint32_t>(offset);
  tables_[table].reserve(count);
  while (!in.is_at_end()) tables_[table].emplace_back(read(in)).id = constant_count++;
}

std::vector<std::uint32_t> DexFile::read_type_list(std::uint32_t offset) const {
  std::vector<std::uint32_t> list;
  if (offset == 0) return list;
  ByteReader in(bytes, offset);
  for (std::uint32_t count = in.le32(); count > 0; --count) list.push_back(in.le16());
  cover(offset, in.position());
  return list;
}

void DexFile::read_ids() {
  const auto read = [&](Table table, unsigned record_size, const auto& read_one) {
    read_table(table, le32(bytes, strings_field + 8 * table), le32(bytes, strings_field + 8 * table + 4),
               record_size, read_one);
  };
  read(strings, 4, [&](ByteReader& in) {
    const std::uint32_t start = in.le32();
    ByteReader data(bytes, start);
    data.uleb();
    const std::string_view text = data.take(bytes.find('\0', data.position()) - data.position());
    budget_.spend(text.size());
    cover(start, data.position());
    return Constant{.kind = Constant::Kind::string, .text = text};
  });
  is_string_used_.resize(tables_[strings].size());
  read(types, 4, [&](ByteReader& in) {
    return Constant{.kind = Constant::Kind::type,
                    .text = class_of(descriptors_.emplace_back(constant(strings, in.le32()).text))};
  });
  read(protos, 12, [&](ByteReader& in) {
    std::ignore = constant(strings, in.le32());  // a short form of what follows
    const std::string_view result = descriptor_of(in.le32());
    std::string& text = prototypes_.emplace_back("(");
    for (const std::uint32_t parameter : read_type_list(in.le32())) {
      budget_.spend(descriptor_of(parameter).size() + 1);
      text += descriptor_of(parameter);
    }
    budget_.spend(result.size());
    text.append(")").append(result);
    return Constant{.kind = Constant::Kind::method_type, .text = text};
  });
  for (const Table table : {fields, methods}) {
    read(table, member_id_size, [&](ByteReader& in) {
      MemberRef member{.owner = constant(types, in.le16()).text};
      member.descriptor = table == fields ? descriptor_of(in.le16()) : constant(protos, in.le16()).text;
      member.name = constant(strings, in.le32()).text;
      return Constant{.kind = table == fields ? Constant::Kind::field : Constant::Kind::method,
                      .member = member};
    });
  }
}

// Only the map says where call sites and method handles are.
void DexFile::read_map() {
  constexpr std::uint16_t call_site_items = 7;
  constexpr std::uint16_t handle_items = 8;
  const std::uint32_t start = le32(bytes, map_field);
  const std::string_view map = field(bytes, std::uint64_t{start} + 4, std::uint64_t{le32(bytes, start)} * 12);
  cover(start, start + 4 + map.size());
  for (const std::uint16_t wanted : {handle_items, call_site_items}) {
    for (ByteReader items(map); !items.is_at_end();) {
      const std::string_view item = items.take(12);
      if (le16(item, 0) != wanted) continue;
      if (wanted == call_site_items) {
        read_table(call_sites, le32(item, 4), le32(item, 8), 4,
                   [&](ByteReader& in) { return read_call_site(in.le32()); });
        continue;
      }
      read_table(handles, le32(item, 4), le32(item, 8), 8, [&](ByteReader& in) {
        const HandleKind kind = handle_kind_of(static_cast<std::uint16_t>(in.le32()));
        const Constant& target = constant(kind <= HandleKind::put_static ? fields : methods,
                                          static_cast<std::uint16_t>(in.le32()));
        return Constant{.kind = Constant::Kind::method_handle, .handle = kind, .member = target.member};
      });
    }
  }
}

Constant DexFile::read_call_site(std::uint32_t offset) {
  ByteReader in(bytes, offset);
  std::vector<const Constant*> values;
  for (std::uint32_t count = in.uleb(); count > 0; --count) {
    budget_.spend(16);
    const std::uint8_t head = in.u8();
    values.push_back(&arguments_.emplace_back(read_simple_value(head, in)));
  }
  cover(offset, in.position());
  if (values.size() < 3 || values[0]->kind != Constant::Kind::method_handle ||
      values[1]->kind != Constant::Kind::string || values[2]->kind != Constant::Kind::method_type)
    throw Damage("a call site lacks its bootstrap method, name or type");
  bootstraps.push_back({values[0], {values.begin() + 3, values.end()}});
  return {.kind = Constant::Kind::call_site,
          .bootstrap = static_cast<std::uint32_t>(bootstraps.size() - 1),
          .member = {.name = values[1]->text, .descriptor = values[2]->text}};
}

void DexFile::read_class(std::uint32_t offset) {
  ByteReader record(bytes, offset);
  const std::string_view name = constant(types, record.le32()).text;
  Class& type = classes.emplace_back(Class{.name = name, .access = record.le32(), .offset = offset});
  if (const std::uint32_t super = record.le32(); super != no_index) type.super = constant(types, super).text;
  const std::uint32_t interfaces = record.le32();
  if (interfaces != 0) budget_.spend(le32(bytes, interfaces));
  for (const std::uint32_t each : read_type_list(interfaces))
    type.interfaces.push_back(constant(types, each).text);
  record.le32();  // its source file
  const std::uint32_t directory = record.le32();
  if (const std::uint32_t start = record.le32()) {
    ByteReader in(bytes, start);
    read_class_data(in, type, record.le32());
    cover(start, in.position());
  }
  if (directory != 0) read_directory(type, directory);
}

void DexFile::read_class_data(ByteReader& in, Class& type, std::uint32_t static_values) {
  const std::array counts{in.uleb(), in.uleb(), in.uleb(), in.uleb()};
  for (std::size_t list = 0; list < counts.size(); ++list) {
    const Table table = list < 2 ? fields : methods;
    std::uint32_t index = 0;
    for (std::uint32_t count = counts[list]; count > 0; --count) {
      budget_.spend(16);
      index += in.uleb();
      const MemberRef& id = constant(table, index).member;
      if (id.owner != type.name) throw Damage("a class defines a member of another");
      const Member member{id.name, id.descriptor, in.uleb(), table_offsets_[table] + index * member_id_size};
      if (table == fields) {
        type.fields.push_back({member});
        continue;
      }
      Method method{member};
      if (const std::uint64_t item = in.uleb()) {
        const std::string_view code =
            field(bytes, item + code_item_header_size, 2 * std::uint64_t{le32(bytes, item + 12)});
        method.code_offset = static_cast<std::uint32_t>(item + code_item_header_size);
        method.code_size = static_cast<std::uint32_t>(code.size());
      }
      type.methods.push_back(method);
    }
  }
  if (static_values == 0) return;
  ByteReader values(bytes, static_values);
  const std::uint32_t count = values.uleb();
  if (count > counts[0]) throw Damage("a class has more first values than static fields");
  Sink nowhere(*this, budget_);
  for (std::uint32_t index = 0; index < count; ++index) {
    type.fields[index].value = values.position();
    read_value(values, nowhere, 0);
  }
  cover(static_values, values.position());
}

void DexFile::read_directory(Class& type, std::uint32_t offset) {
  ByteReader in(bytes, offset);
  type.details = in.le32();
  const std::array counts{in.le32(), in.le32(), in.le32()};
  // A member's record is its entry in the table of ids.
  std::unordered_map<std::uint32_t, std::array<std::uint32_t*, 2>> places;
  if (counts != std::array<std::uint32_t, 3>{}) {
    for (Field& each : type.fields) places[each.offset] = {&each.details, &each.details};
    for (Method& each : type.methods) places[each.offset] = {&each.details, &each.parameter_annotations};
  }
  for (std::size_t list = 0; list < counts.size(); ++list) {
    for (std::uint32_t count = counts[list]; count > 0; --count) {
      budget_.spend(8);
      const auto place =
          places.find(table_offsets_[list == 0 ? fields : methods] + in.le32() * member_id_size);
      if (place == places.end()) throw Damage("it annotates a member that its class does not have");
      *place->second[list == 2 ? 1 : 0] = in.le32();
    }
  }
  cover(offset, in.position());
}

Code DexFile::code(const Class& owner, const Method& method, DebugNames names) const {
  const std::uint32_t start = method.code_offset - code_item_header_size;
  ByteReader in(bytes, start);
  Code code;
  code.slots = in.le16();
  code.parameter_slots = in.le16();
  code.stack = in.le16();
  const std::uint16_t tries = in.le16();
  const std::uint32_t debug_names = in.le32();
  code.instructions = decode_dalvik(in.take(2 * std::uint64_t{in.le32()}), *this);
  cover(start, in.position());
  if (tries > 0) {
    in.take(method.code_size % 4);
    read_handlers(in, tries, code);
  }
  check_targets(code);
  if (names == DebugNames::read && debug_names != 0) read_debug_names(debug_names, owner, method, code);
  return code;
}

void DexFile::read_handlers(ByteReader& in, std::uint16_t tries, Code& code) const {
  const std::uint32_t start = in.position();
  ByteReader records(in.take(8 * std::uint64_t{tries}));
  const std::uint32_t lists = in.position();
  in.uleb();
  cover(start, in.position());
  Budget budget(0);
  while (!records.is_at_end()) {
    const std::uint32_t first = 2 * records.le32();
    const std::uint32_t end = first + 2 * records.le16();
    const std::uint32_t list = lists + records.le16();
    ByteReader handlers(bytes, list);
    const std::int64_t count = handlers.sleb();
    budget.spend(static_cast<std::uint64_t>(std::abs(count)));
    for (std::int64_t left = std::abs(count); left > 0; --left) {
      const std::string_view type = constant(types, handlers.uleb()).text;
      code.handlers.push_back({first, end, 2 * handlers.uleb(), type});
    }
    if (count <= 0) code.handlers.push_back({first, end, 2 * handlers.uleb()});
    cover(list, handlers.position());
  }
}

void DexFile::read_debug_names(std::uint32_t offset, const Class& owner, const Method& method,
                               Code& code) const {
  enum Step : std::uint8_t {
    end,
    advance_pc,
    advance_line,
    start,
    start_generic,
    stop,
    restart,
    file = 9,
    special
  };
  ByteReader in(bytes, offset);
  const auto optional_text = [&](Table table) {
    const std::uint32_t index = in.uleb() - 1;
    if (index == no_index) return std::string_view();
    return table == types ? descriptor_of(index) : constant(table, index).text;
  };
  std::uint32_t at = 0;
  std::unordered_map<std::uint32_t, std::size_t> latest;  // by register
  const auto close = [&](std::uint32_t slot) {
    const auto found = latest.find(slot);
    if (found != latest.end() && code.locals[found->second].end == method.code_size)
      code.locals[found->second].end = at;
  };
  const auto open = [&](Local local) {
    close(local.slot);
    local.start = at;
    local.end = method.code_size;
    latest[local.slot] = code.locals.size();
    code.locals.push_back(local);
  };

  in.uleb();  // the first line
  std::uint32_t slot = code.slots - code.parameter_slots;
  if ((method.access & access::is_static) == 0)
    open({.slot = slot++, .name = "this", .descriptor = descriptor_of(le32(bytes, owner.offset))});
  const Prototype prototype = prototype_of(method.descriptor);
  const std::uint32_t count = in.uleb();
  if (count > 255) throw Damage("it names more parameters than a method can have");
  for (std::uint32_t index = 0; index < count; ++index) {
    const std::string_view name = optional_text(strings);
    if (index >= prototype.parameters.size()) continue;
    open({.slot = slot, .name = name, .descriptor = prototype.parameters[index]});
    slot += prototype.parameters[index] == "J" || prototype.parameters[index] == "D" ? 2 : 1;
  }
  // Many methods can share one of these programs, so each is given time in proportion to its own code.
  const std::uint64_t limit = in.position() + 4096 + 64 * std::uint64_t{method.code_size};
  for (std::uint8_t step = 0; (step = in.u8()) != end;) {
    if (in.position() > limit) break;
    if (step >= special) at += 2 * ((step - special) / 15);
    if (step == advance_pc) at += 2 * in.uleb();
    if (step == advance_line) in.sleb();
    if (step == file) optional_text(strings);
    if (step == stop) close(in.uleb());
    if (step == start || step == start_generic) {
      Local local{.slot = in.uleb(), .name = optional_text(strings), .descriptor = optional_text(types)};
      if (step == start_generic) local.signature = optional_text(strings);
      open(local);
    }
    if (step != restart) continue;
    if (const auto found = latest.find(in.uleb()); found != latest.end()) open(code.locals[found->second]);
  }
  cover(offset, in.position());
  std::erase_if(code.locals, [](const Local& local) { return local.name.empty(); });
}

}  // namespace rea::jvm
