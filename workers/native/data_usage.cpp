#include "workers/native/data_usage.h"

#include <algorithm>

#include "workers/native/languages/known_data.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

// Past either, a function counts as using the whole file.
constexpr std::size_t most_objects_reached = 1 << 14;
constexpr std::size_t most_pointees = 1024;

constexpr std::uint64_t work_per_object = 64;

void put(std::string& out, std::uint64_t number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// With its length, so that no text can pass for two.
void put(std::string& out, std::string_view text) {
  put(out, text.size());
  out += text;
}

void put(std::string& out, const Digest& digest) {
  out.append(reinterpret_cast<const char*>(digest.bytes.data()), digest.bytes.size());
}

std::string condensed(std::string_view text) {
  std::string digest;
  if (!text.empty()) put(digest, sha256(text));
  return digest;
}

// Zeros at the end may be alignment.
std::string_view trimmed(std::string_view bytes) {
  return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes,
                             [](signed char c) { return c == '\0' || c == '\t' || c == '\n' || c >= ' '; });
}

// Such a word is named after what it points to, and is no object of its own.
bool is_import_in_table(const Image& image, Address address) {
  const Pointer* pointer = image.pointer_at(address);
  const Section* section = image.section_at(address);
  return image.format != Format::pe && pointer != nullptr && pointer->is_import() && section != nullptr &&
         section->role == Section::Role::data;
}

}  // namespace

DataReader::DataReader(const Program& program, Purpose purpose)
    : program_(program),
      image_(program.image()),
      purpose_(purpose),
      work_left_(32 * image_.file.size() + (16 << 20)) {}

// Objects can overlap and point at one another, which would make the work quadratic.
bool DataReader::afford(std::uint64_t work) {
  work_left_ -= std::min(work, work_left_);
  return work_left_ > 0;
}

DataUsage DataReader::usage_of(const Skeleton& function) {
  Tally tally;
  const std::vector<Address> ends = ends_of_tables(function);
  const auto add = [&](const Step& step, const Use& use) {
    if (!use || function.has_table_at(use.target)) return;
    // On arm64 a jump table's entries count from a label, which the instruction's own text gives.
    if (use.kind == ReferenceKind::address && !step.is_indexed && !function.tables.empty() &&
        std::ranges::binary_search(function.labels, use.target))
      return;
    // A loop over a table takes the address of its end, which is that of whatever comes next.
    if (use.kind != ReferenceKind::address || !std::ranges::binary_search(ends, use.target) ||
        sized_symbol_holding(use.target) != nullptr || plain_string_at(use.target) != nullptr)
      return add_use(tally, step, use);
    const Section* next = image_.section_at(use.target);
    if (next != nullptr && next->role != Section::Role::metadata) add_possible_use(tally, use);
  };
  for (const Step& step : function.references) {
    if (step.is_direct()) continue;
    add(step, step.use);
    add(step, step.immediate_use);
  }
  for (const Address target : function.guessed_targets) {
    const bool is_slot = image_.pointer_at(target) != nullptr && image_.section_at(target) != nullptr &&
                         image_.section_at(target)->role == Section::Role::slots;
    add_possible_use(tally, {target, is_slot ? ReferenceKind::read : ReferenceKind::address});
    if (const Literal* string = plain_string_at(target); string != nullptr && afford(string->size))
      put(tally.surroundings, sha256(string->text));
  }
  if (purpose_ == Purpose::dossier) {
    // Code reaches thread-local variables by offsets, which are not followed.
    for (const char* name : {".tdata", ",__thread_data", ".tls"}) {
      if (const Section* section = image_.section_named(name))
        put(tally.surroundings, trimmed(section->bytes));
    }
    tally.is_incomplete |= !tally.pointees.empty();
  }
  if (tally.is_incomplete || !afford(0) || function.has_lost_reference || image_.is_unlinked ||
      image_.machine == Machine::other) {
    put(tally.surroundings, program_.file_digest());
    tally.pointees.clear();
  }
  return {{sha256(tally.own), sha256(tally.surroundings)}, std::move(tally.pointees)};
}

std::vector<Address> DataReader::ends_of_tables(const Skeleton& function) {
  std::vector<Address> ends;
  for (const Step& step : function.references) {
    for (const Use& use : {step.use, step.immediate_use}) {
      const Section* section = use.kind == ReferenceKind::address ? image_.section_at(use.target) : nullptr;
      if (section != nullptr && section->role == Section::Role::data &&
          program_.string_at(use.target) == nullptr)
        ends.push_back(next_boundary(use.target));
    }
  }
  sort_distinct(ends);
  return ends;
}

void DataReader::add_possible_use(Tally& tally, const Use& use) {
  const std::size_t certain = tally.own.size();
  add_use(tally, {}, use);
  tally.surroundings += tally.own.substr(certain);
  tally.own.resize(certain);
}

void DataReader::add_use(Tally& tally, const Step& step, const Use& use) {
  const Pointer* pointer = step.is_indexed ? nullptr : pointer_behind(image_, use);
  if (pointer != nullptr && pointer->is_import()) return;
  const Address target = pointer != nullptr ? pointer->target : use.target;
  const Section* section = image_.section_at(target);
  if (section == nullptr || section->role == Section::Role::slots || section->role == Section::Role::stubs)
    return;
  if (const auto symbol = linker_made(program_, target)) return put(tally.own, *symbol);

  const bool is_access = pointer == nullptr && !step.is_indexed && use.kind != ReferenceKind::address;
  const bool is_transfer = use.kind == ReferenceKind::call || use.kind == ReferenceKind::jump;
  const std::uint64_t width =
      is_transfer ? image_.word_size : std::uint64_t{step.width} * (step.second_data != no_register ? 2 : 1);
  // The instruction's own text gives such a constant.
  if (is_access && use.kind == ReferenceKind::read && width > 0 && !section->permissions.write) return;
  if (section->holds_code() && add_place_in_code(tally, target, step.is_indexed)) return;
  if (section->holds_variables() && purpose_ == Purpose::dossier)
    identify_variable(tally.surroundings, target);
  if (!is_access || width == 0) return add_reach(tally, target, step.is_indexed);

  const Object value = read(target, target + width);
  put(tally.own, value.content);
  tally.surroundings += value.doubts;
  if (tally.pointees.size() > most_pointees) tally.is_incomplete = true;
  tally.pointees.insert(tally.pointees.end(), value.pointees.begin(), value.pointees.end());
  for (const Address link : value.links) add_reach(tally, link, false);
}

// The address of a label, or of a table that lies among instructions. False if no function holds it.
bool DataReader::add_place_in_code(Tally& tally, Address target, bool is_indexed) {
  target = image_.code_address(target);
  const Function* holder = program_.function_holding(target);
  if (holder == nullptr) return false;
  // What only looks like a function may be a table, and a dossier has no other word of its bytes.
  const bool is_known = holder->is_declared || purpose_ == Purpose::matching;
  if (target == holder->start && !is_indexed && is_known) return true;
  put(tally.surroundings, target - holder->start);
  const std::string_view bytes = image_.bytes_from(target).substr(0, holder->end - target);
  if (afford(bytes.size())) put(tally.surroundings, sha256(bytes));
  return true;
}

void DataReader::add_reach(Tally& tally, Address root, bool is_indexed) {
  if (const Literal* string = plain_string_at(root)) {
    // For matching, the function's own hash has the text.
    if (purpose_ == Purpose::dossier && afford(string->size)) put(tally.own, sha256(string->text));
    return;
  }
  auto known = reaches_.find({root, is_indexed});
  if (known == reaches_.end())
    known = reaches_.emplace(std::pair(root, is_indexed), walk_from(root, is_indexed)).first;
  const Tally& reach = known->second;
  tally.own += reach.own;
  tally.surroundings += reach.surroundings;
  tally.is_incomplete |= reach.is_incomplete || tally.pointees.size() + reach.pointees.size() > most_pointees;
  if (!tally.is_incomplete)
    tally.pointees.insert(tally.pointees.end(), reach.pointees.begin(), reach.pointees.end());
}

// Breadth first, numbering the objects as they are met, so that cycles end and addresses do not matter.
DataReader::Tally DataReader::walk_from(Address root, bool is_indexed) {
  struct Visit {
    Address start;
    bool is_own;
    bool may_span_objects;  // what follows may be its continuation, though that has its address taken too
  };
  const bool is_thorough = purpose_ == Purpose::dossier;
  Tally tally;
  std::vector<Visit> visits;
  std::unordered_map<Address, std::size_t> numbers;
  const auto meet = [&](Address address, bool is_own, bool may_span_objects) {
    const Name* symbol = sized_symbol_holding(address);
    const Address start = symbol != nullptr ? symbol->address : address;
    const auto [entry, is_new] = numbers.try_emplace(start, visits.size());
    if (is_new) visits.push_back({start, is_own && (symbol != nullptr || visits.empty()), may_span_objects});
    put(tally.surroundings, entry->second);
    put(is_own ? tally.own : tally.surroundings, address - start);
  };
  meet(root, true, true);
  // A compiler may fold a bias into the address of a table, which then lies in the object before.
  if (const Address end = object_at(visits[0].start).end;
      is_indexed && root != visits[0].start && image_.section_at(end) != nullptr)
    meet(end, false, false);

  for (std::size_t next = 0; next < visits.size() && !tally.is_incomplete; ++next) {
    const Visit visit = visits[next];
    const Object& object = object_at(visit.start);
    put(visit.is_own ? tally.own : tally.surroundings, object.content);
    put(tally.surroundings, object.doubts);
    tally.is_incomplete = !afford(work_per_object * (1 + object.links.size() + object.pointees.size())) ||
                          visits.size() + object.links.size() > most_objects_reached ||
                          tally.pointees.size() + object.pointees.size() > most_pointees;
    if (tally.is_incomplete) break;
    tally.pointees.insert(tally.pointees.end(), object.pointees.begin(), object.pointees.end());
    for (const Address link : object.links) meet(link, next == 0, is_thorough);
    if (const std::optional<Address> rest = continuation_of(visit.start, object)) {
      const bool is_taken = std::ranges::any_of(program_.edges_to(*rest), [](const Edge& edge) {
        return edge.kind == ReferenceKind::address || edge.kind == ReferenceKind::pointer;
      });
      if (!is_taken || visit.may_span_objects)
        meet(*rest, false, is_thorough || (!is_taken && visit.may_span_objects));
    }
  }
  tally.own = condensed(tally.own);
  tally.surroundings = condensed(tally.surroundings);
  return tally;
}

// Code that uses one element of a table by itself makes the table seem to end there.
std::optional<Address> DataReader::continuation_of(Address start, const Object& object) {
  const Address next = object.end;
  if (object.is_exact || object.is_switch_table || image_.section_at(next) != image_.section_at(start) ||
      image_.bytes_from(next).empty() ||
      (program_.names().original(next) != nullptr && !is_import_in_table(image_, next)) ||
      program_.function_holding(next) != nullptr || plain_string_at(next) != nullptr ||
      object_at(next).is_switch_table) {
    return std::nullopt;
  }
  if (ends_go_constant(program_, next)) return std::nullopt;
  return next;
}

const DataReader::Object& DataReader::object_at(Address start) {
  if (const auto known = objects_.find(start); known != objects_.end()) return known->second;
  const Name* symbol = sized_symbol_holding(start);
  const Literal* string = program_.string_at(start);
  Object object;
  if (const GoType* type = go_type_at(program_, start)) {
    object = {.end = start + 1, .is_exact = true, .content = type->own};
    put(object.doubts, type->deep);
  } else if (const std::uint64_t size = symbol == nullptr ? go_constant_size(program_, start) : 0; size > 0) {
    object = read(start, start + size);
    object.is_exact = true;
  } else if (symbol != nullptr) {
    object = read(start, symbol->address + symbol->size);
    object.is_exact = true;
  } else if (string != nullptr && !image_.section_at(start)->permissions.write &&
             is_text(bytes_after(*string))) {
    // The first of an array of strings, or one that happens to come before unused ones.
    object = read(start, start + string->size);
    object.doubts = condensed(bytes_after(*string));
    object.is_exact = true;
  } else {
    object = read(start, certain_end(program_, start,
                                     next_boundary(string != nullptr ? start + string->size - 1 : start)));
  }
  return objects_.emplace(start, std::move(object)).first->second;
}

DataReader::Object DataReader::read(Address start, Address end) {
  Object object{.end = end};
  std::string_view stored = image_.bytes_from(start).substr(0, end - start);
  if (!afford(stored.size())) return object;
  const auto pointers = all_within(image_.pointers, start, end, &Pointer::at);
  std::string out;
  if (!pointers.empty() || !describe_offset_table(object, out, start, trimmed(stored))) {
    Address from = start;
    for (const Pointer& pointer : pointers) {
      put(out, clamp(stored, from - start, pointer.at - std::min(from, pointer.at)));
      from = pointer.at + image_.word_size;
      if (pointer.is_import()) {
        const analysis::Import& import = image_.outline.linkage.imports[pointer.import];
        if (afford(import.name.size())) put(out += 'i', program_.import_name(import));
      } else if (const Literal* string = counted_string_at(program_, pointer.at)) {
        if (afford(string->size)) put(out += 's', string->text);
      } else {
        describe_target(object, out, pointer.target);
      }
    }
    put(out, trimmed(clamp(stored, from - start)));
  }
  object.content = sha256(out);
  object.doubts = condensed(object.doubts);
  return object;
}

// Position-independent code keeps the cases of a switch, and short lists of strings, as distances from the
// table's start.
bool DataReader::describe_offset_table(Object& object, std::string& out, Address start,
                                       std::string_view bytes) {
  constexpr unsigned width = 4;
  const Section* home = image_.section_at(start);
  if (bytes.size() <= width || start % width != 0 || home->permissions.write || home->holds_code())
    return false;
  std::vector<Address> targets;
  for (Address at = start; at < start + bytes.size(); at += width) {
    const Address target = start + sign_extend(image_.read(at, width).value_or(0), 8 * width);
    const Literal* string = last_at_or_before(program_.strings(), target, &Literal::address);
    const bool is_in_string = string != nullptr && target - string->address <= string->size;
    const bool is_case = program_.function_holding(target) != nullptr;
    if (targets.empty()) object.is_switch_table = is_case;
    // Most tables of numbers fail at once. Later entries may be strings too short to be known as such.
    const bool fits = object.is_switch_table ? is_case
                      : targets.size() < 2   ? is_in_string && image_.read(target - 1, 1) == 0
                                           : is_in_string || is_text(image_.bytes_from(target).substr(0, 1));
    if (!fits || target - start < bytes.size() || image_.section_at(target) == nullptr) {
      object.is_switch_table = false;
      return false;
    }
    targets.push_back(target);
  }
  for (const Address target : targets) {
    if (object.is_switch_table) {
      describe_target(object, out, target);
    } else if (const std::string_view text = c_string(image_.bytes_from(target)); afford(text.size())) {
      put(out += 's', text);
    }
  }
  return true;
}

void DataReader::describe_target(Object& object, std::string& out, Address target) {
  const auto name_at = [&](Address address) {
    const Name* name = program_.names().original(address);
    const bool counts = name != nullptr && (name->is_linkage || purpose_ == Purpose::dossier);
    return counts && afford(name->linked.size()) ? name->linked : std::string_view();
  };
  const Section* section = image_.section_at(target);
  const Address entry = image_.code_address(target);
  if (section == nullptr) {
    put(object.doubts, target);
    out += '?';
  } else if (const Function* function = program_.function_holding(entry)) {
    const std::string_view name = name_at(function->start);
    put(out += 'f', name);
    put(object.doubts, entry - function->start);
    if (name.empty() &&
        (object.pointees.empty() || entry == function->start || object.pointees.back() != function->start))
      object.pointees.push_back(function->start);
  } else if (const auto symbol = linker_made(program_, target)) {
    put(out += 'l', *symbol);
  } else if (const Literal* string = plain_string_at(target)) {
    if (afford(string->size)) put(out += 's', string->text);
  } else {
    out += 'd';
    object.links.push_back(target);
    if (!section->holds_variables()) return;
    if (purpose_ == Purpose::matching) return object.pointees.push_back(target);
    const Name* symbol = program_.names().original_holding(target);
    put(out, symbol != nullptr ? name_at(symbol->address) : "");
    identify_variable(object.doubts, target);
  }
}

// Without a name, all that tells one variable from another is where it lies and what else uses it.
void DataReader::identify_variable(std::string& out, Address address) {
  if (program_.names().original_holding(address) != nullptr) return;
  std::string users;
  put(users, address - image_.section_at(address)->address);
  for (const Edge& edge : program_.edges_to(address)) {
    const Function* user = program_.function_holding(edge.source);
    if (user == nullptr || !afford(work_per_object)) continue;
    const Name* name = program_.names().original(user->start);
    put(users, name != nullptr ? sha256(name->linked) : Digest());
    put(users, edge.source - user->start);
  }
  out += condensed(users);
}

const Name* DataReader::sized_symbol_holding(Address address) const {
  const Name* name = program_.names().original_holding(address);
  const bool is_sound = name != nullptr && name->size > 0 && name->size <= ~name->address &&
                        image_.section_at(name->address) == image_.section_at(address);
  // Go's linker gives one symbol to all its strings, and one to all its types.
  if (is_sound && image_.go.start != 0 && name->linked.ends_with('*')) return nullptr;
  return is_sound ? name : nullptr;
}

Address DataReader::next_boundary(Address address) const {
  const auto& functions = program_.code().functions;
  const auto function = std::ranges::upper_bound(functions, address, {}, &Function::start);
  return std::min({image_.section_at(address)->end(), next_after(program_.objects(), address),
                   program_.names().next_after(address),
                   function != functions.end() ? function->start : ~Address{0}});
}

// Up to the next thing that is referred to.
std::string_view DataReader::bytes_after(const Literal& string) const {
  const Address end = string.address + string.size;
  return trimmed(image_.bytes_from(end).substr(0, next_boundary(end - 1) - end));
}

// A constant string, and not a table that begins like one.
const Literal* DataReader::plain_string_at(Address address) {
  const Literal* string = program_.string_at(address);
  if (string == nullptr || image_.section_at(address)->permissions.write) return nullptr;
  const Name* symbol = sized_symbol_holding(address);
  const Address end = address + string->size;
  const Address limit = symbol != nullptr ? symbol->address + symbol->size : next_boundary(end - 1);
  const std::string_view rest = image_.bytes_from(end).substr(0, limit - std::min(limit, end));
  const std::size_t zeros = std::min(rest.find_first_not_of('\0'), rest.size());
  const bool is_alone =
      afford(zeros) && zeros == rest.size() && all_within(image_.pointers, end, limit, &Pointer::at).empty();
  return is_alone && (symbol == nullptr || symbol->address == address) ? string : nullptr;
}

}  // namespace rea::native
