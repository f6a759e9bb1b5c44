#include "workers/native/languages/counted_strings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "workers/native/languages/registers.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::size_t most_pieces = 16;

// Tells at once whether a stretch of constant data is all text.
class TextRuns {
 public:
  explicit TextRuns(const Image& image) {
    std::uint64_t bytes_left = 2 * image.file.size();  // sections may share bytes
    for (const Section& section : image.sections) {
      const bool is_data = section.role == Section::Role::data || !image.has_section_table;
      if (!section.is_loaded || !is_data || section.holds_variables() || section.bytes.size() > bytes_left)
        continue;
      bytes_left -= section.bytes.size();
      for (std::size_t at = 0; at < section.bytes.size(); ++at) {
        const std::size_t end = end_of_text(section.bytes, at);
        if (end > at) runs_.push_back({section.address + at, end - at});
        at = end;
      }
    }
  }

  [[nodiscard]] bool hold(Address address, std::uint64_t size) const {
    const CountedString* run = last_at_or_before(runs_, address, &CountedString::address);
    return run != nullptr && size > 0 && size <= run->size && address - run->address <= run->size - size;
  }

 private:
  std::vector<CountedString> runs_;
};

// The register in which a length goes with an address in `pointer`.
Register length_register(const Image& image, bool is_go, bool is_result, Register pointer) {
  static constexpr std::array<Register, 9> go_x86_64{0, 3, 1, 7, 6, 8, 9, 10, 11};
  static constexpr std::array<Register, 2> x86_results{0, 2};
  static constexpr std::array<Register, 2> x86_arguments{1, 2};  // within one Rust program
  if (image.machine == Machine::arm64 || image.machine == Machine::arm) return pointer + 1;
  std::span<const Register> order = image.machine == Machine::x86 ? x86_arguments : argument_registers(image);
  if (is_result) order = x86_results;
  if (is_go) order = image.machine == Machine::x86_64 ? go_x86_64 : std::span<const Register>();
  const auto found = std::ranges::find(order, pointer);
  return order.end() - found > 1 ? found[1] : no_register;
}

struct StringsInCode {
  std::vector<CountedString> counted;
  std::vector<CountedString> read;  // copied or compared in place
};

// Finds the strings of one function.
class LengthFinder {
 public:
  LengthFinder(const Image& image, const TextRuns& text, bool is_go, StringsInCode& found)
      : image_(image), text_(text), is_go_(is_go), found_(found) {}

  void visit(const Step& step, const Registers& before) {
    if (step.flow != Flow::next) pair_registers(step, before);
    if (step.flow != Flow::next && step.flow != Flow::branch) stores_.clear();
    if (step.effect == Effect::store && step.index == no_register) note_store(step, before);
    if (step.use.kind == ReferenceKind::read && step.effect == Effect::load && !step.is_indexed && !is_go_)
      note_read(step);
  }

  // Text that is copied or compared in place is read in overlapping or adjoining words.
  void finish() {
    std::ranges::sort(reads_, {}, &Read::start);
    for (auto read = reads_.begin(); read != reads_.end();) {
      Read whole = *read;
      for (++read; read != reads_.end() && read->start <= whole.end; ++read) {
        // Two strings may adjoin too, but then they are not read in one breath.
        if (read->start == whole.end &&
            std::max(read->site, whole.site) - std::min(read->site, whole.site) > 64)
          break;
        whole.end = std::max(whole.end, read->end);
      }
      if (whole.end - whole.start >= 8) found_.read.push_back({whole.start, whole.end - whole.start});
    }
  }

 private:
  struct Store {
    Register base;
    std::uint64_t offset;
    Held value;
  };
  struct Read {
    Address start;
    Address end;
    Address site;
  };

  void pair(Held pointer, Held length) {
    if (pointer.kind == Held::Kind::address && length.kind == Held::Kind::number &&
        text_.hold(pointer.number, length.number))
      found_.counted.push_back({pointer.number, length.number});
  }

  // At a jump too, since paths that choose different strings meet before the call.
  void pair_registers(const Step& step, const Registers& before) {
    if (step.flow == Flow::branch || step.flow == Flow::trap) return;
    for (Register pointer = 0; pointer < 16; ++pointer) {
      if (before[pointer].kind != Held::Kind::address) continue;
      if (!step.is_call()) pair(before[pointer], before[length_register(image_, is_go_, true, pointer)]);
      if (step.flow != Flow::exit)
        pair(before[pointer], before[length_register(image_, is_go_, false, pointer)]);
    }
  }

  void note_store(const Step& step, const Registers& before) {
    const std::uint64_t word = image_.word_size;
    if (step.width != word) return;
    const bool is_absolute = step.use.kind == ReferenceKind::write;
    const Register base = is_absolute ? no_register : step.base;
    const std::uint64_t offset = is_absolute ? step.use.target : step.value;
    Held value = before[step.data];
    if (step.immediate_operand != Instruction::no_operand)
      value = {step.immediate_use ? Held::Kind::address : Held::Kind::number, false, step.immediate};
    add_store({base, offset, value});
    if (step.second_data != no_register) add_store({base, offset + word, before[step.second_data]});
  }

  void add_store(const Store& store) {
    constexpr std::size_t remembered = 8;
    std::erase_if(stores_,
                  [&](const Store& old) { return old.base == store.base && old.offset == store.offset; });
    const auto other = std::ranges::find_if(stores_, [&](const Store& old) {
      const bool is_pointer = store.value.kind == Held::Kind::address;
      return old.base == store.base &&
             old.value.kind == (is_pointer ? Held::Kind::number : Held::Kind::address) &&
             (is_pointer ? old.offset - store.offset : store.offset - old.offset) == image_.word_size;
    });
    if (other != stores_.end()) {
      pair(store.value, other->value);
      pair(other->value, store.value);
      // Else half of this string would go with half of the next one that is put here.
      stores_.erase(other);
      return;
    }
    if (stores_.size() == remembered) stores_.erase(stores_.begin());
    stores_.push_back(store);
  }

  void note_read(const Step& step) {
    const std::uint64_t width = std::uint64_t{step.width} * (step.second_data != no_register ? 2 : 1);
    if (text_.hold(step.use.target, width))
      reads_.push_back({step.use.target, step.use.target + width, step.address});
  }

  const Image& image_;
  const TextRuns& text_;
  bool is_go_;
  StringsInCode& found_;
  std::vector<Store> stores_;
  std::vector<Read> reads_;
};

// Since 1.93, Rust keeps a format as bytes: pieces of text, each after its length, among placeholders, then
// a zero. Layout: fmt::Arguments in the core library. Empty if `start` holds no such thing.
std::vector<CountedString> pieces_of_rust_format(const Image& image, const TextRuns& text, Address start) {
  constexpr std::uint8_t long_piece = 0x80;
  constexpr std::uint8_t placeholder = 0xc0;
  constexpr int most_parts = 128;
  const std::string_view bytes = image.bytes_from(start);
  std::vector<CountedString> pieces;
  bool has_placeholder = false;
  bool follows_piece = false;
  std::size_t at = 0;
  for (int part = 0; part < most_parts && at < bytes.size(); ++part) {
    const auto code = static_cast<std::uint8_t>(bytes[at++]);
    if (code == 0) return has_placeholder ? pieces : std::vector<CountedString>();
    if (code >= placeholder) {
      // Flags, then a width, a precision and the argument's number.
      at += (code & 1) * 4 + (code & 2) + (code & 4) / 2 + (code & 8) / 4;
      has_placeholder = true;
      follows_piece = false;
      continue;
    }
    const std::uint64_t size = code == long_piece ? read_number(bytes, at, 2).value_or(0) : code;
    at += code == long_piece ? 2 : 0;
    if (code > long_piece || std::exchange(follows_piece, true) || !text.hold(start + at, size)) break;
    pieces.push_back({start + at, size});
    at += size;
  }
  return {};
}

void add_strings_of_code(const Program& program, const TextRuns& text, CountedStrings& found) {
  const Image& image = program.image();
  std::vector<const Function*> users;
  for (const Edge& edge : program.code().edges) {
    const Function* user = text.hold(edge.target, 1) ? program.function_holding(edge.source) : nullptr;
    if (user != nullptr) users.push_back(user);
  }
  sort_distinct(users);
  std::vector<StringsInCode> by_thread(program.scanners().size());
  program.scanners().share(users.size(), [&](std::size_t index, std::size_t thread) {
    const Function& function = *users[index];
    LengthFinder finder(image, text, image.go_function_at(function.start) != nullptr, by_thread[thread]);
    follow_registers(program.body_of(function, thread), image,
                     program.scanners().scanner(thread).decoder(function.is_thumb).convention(),
                     [&](const Step& step, const Registers& before) { finder.visit(step, before); });
    finder.finish();
  });
  std::vector<CountedString> read;
  for (const StringsInCode& part : by_thread) {
    found.strings.insert(found.strings.end(), part.counted.begin(), part.counted.end());
    read.insert(read.end(), part.read.begin(), part.read.end());
  }
  sort_distinct(found.strings);
  std::erase_if(read, [&](const CountedString& each) {
    const CountedString* known = last_at_or_before(found.strings, each.address, &CountedString::address);
    return known != nullptr && each.address - known->address < known->size;
  });
  for (CountedString& each : read) {
    // Its last few bytes may have been put into the instructions.
    constexpr std::uint64_t longest_tail = 15;
    const std::uint64_t room = next_after(program.objects(), each.address + each.size - 1) - each.address;
    std::uint64_t size = each.size;
    while (size < room && size - each.size <= longest_tail && text.hold(each.address, size + 1)) ++size;
    if (size - each.size <= longest_tail) each.size = size;
  }
  found.strings.insert(found.strings.end(), read.begin(), read.end());
}

}  // namespace

CountedStrings find_counted_strings(const Program& program) {
  const Image& image = program.image();
  const TextRuns text(image);
  CountedStrings found;
  std::vector<Pointer> headers;
  for (const Pointer& pointer : image.pointers) {
    const Address next = pointer.at + image.word_size;
    const std::uint64_t size = image.read(next, image.word_size).value_or(0);
    if (pointer.is_import() || !text.hold(pointer.target, size) || image.pointer_at(next) != nullptr)
      continue;
    found.strings.push_back({pointer.target, size});
    headers.push_back(pointer);
  }
  if (image.machine != Machine::other) add_strings_of_code(program, text, found);
  sort_distinct(found.strings);

  std::vector<CountedString> pieces;
  for (const Address object : program.objects()) {
    if (image.is_code(object)) continue;
    std::vector<Address> used;
    // In a long list, each use would seem to be a use of every member.
    const auto members = all_within(headers, object, next_after(program.objects(), object), &Pointer::at);
    if (!members.empty() && members.front().at == object && members.size() <= most_pieces) {
      for (const Pointer& member : members) used.push_back(member.target);
    } else if (image.go.start == 0 && first_at(found.strings, object, &CountedString::address) == nullptr) {
      for (const CountedString& piece : pieces_of_rust_format(image, text, object)) {
        pieces.push_back(piece);
        if (used.size() < most_pieces) used.push_back(piece.address);
      }
      if (!used.empty()) pieces.push_back({object, 0});
    }
    if (used.empty()) continue;
    for (const Edge& edge : program.edges_to(object)) {
      if (edge.kind != ReferenceKind::address) continue;
      for (const Address target : used)
        found.implied_edges.push_back({target, edge.source, ReferenceKind::address});
    }
  }
  found.strings.insert(found.strings.end(), pieces.begin(), pieces.end());
  sort_distinct(found.strings);
  return found;
}

}  // namespace rea::native
