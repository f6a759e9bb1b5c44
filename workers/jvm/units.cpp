// A Java program as the units by which two builds are compared.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <tuple>

#include "ipc/shared/digest.h"
#include "workers/jvm/java_program.h"
#include "workers/jvm/names.h"
#include "workers/jvm/spelling.h"

namespace rea::jvm {
namespace {

using engine::Unit;

// Outer$1, lambda$run$0, access$100, Outer$$ExternalSyntheticLambda2 and -$$Lambda$Outer$HASH lose their
// numbers.
std::string without_numbers(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  std::string stem;
  bool is_numbered = false;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::string_view rest = name.substr(at);
    if (rest.starts_with("-$$Lambda$")) {
      const std::string_view whole = rest.substr(0, rest.find_first_of(".;", 0));
      stem += without_numbers(whole.substr(1, whole.find('$', 10)));
      at += whole.size() - 1;
      continue;
    }
    if (rest.starts_with("$$ExternalSynthetic")) is_numbered = true;
    if (rest.front() == ';' || rest.front() == '.') is_numbered = false;
    const bool is_number = digits.find(rest.front()) != digits.npos && (is_numbered || stem.ends_with('$'));
    stem += is_number ? '#' : rest.front();
    if (is_number) at += std::min(rest.find_first_not_of(digits), rest.size()) - 1;
  }
  return stem;
}

// Obfuscators count a, b, ..., aa. A wrong guess changes only the order in which matches are tried.
bool looks_generated(std::string_view name) {
  name.remove_prefix(name.find_last_of("/$") + 1);
  return !name.empty() && name.size() <= 2 && std::isdigit(static_cast<unsigned char>(name.front())) == 0;
}

bool looks_generated_class(std::string_view name) {
  const std::string_view outer = name.substr(0, name.find('$'));
  const std::string_view simple = outer.substr(outer.rfind('/') + 1);
  return looks_generated(name) || looks_generated(outer) || (simple.size() == 3 && simple.front() >= 'a');
}

// Only its own class calls such a member, and no subclass overrides it.
bool is_numbered_by_compiler(const Member& member) {
  return (member.access & access::is_synthetic) != 0 &&
         (member.access & (access::is_static | access::is_private)) != 0;
}

}  // namespace

// Says the same to both.
class BothSinks final : public Sink {
 public:
  BothSinks(const ClassSource& source, Budget& budget, const Hierarchy& hierarchy)
      : Sink(source, budget), spelling(source, budget), fingerprint(source, budget, hierarchy) {}

  void word(std::string_view text) override { pass(&Sink::word, text); }
  void name(std::string_view name) override { pass(&Sink::name, name); }
  void string(std::string_view text) override { pass(&Sink::string, text); }
  void type(std::string_view name) override { pass(&Sink::type, name); }
  void descriptor(std::string_view descriptor) override { pass(&Sink::descriptor, descriptor); }
  void signature(std::string_view generic) override { pass(&Sink::signature, generic); }
  void bytes(std::string_view opaque) override { pass(&Sink::bytes, opaque); }
  void member(const Constant& member) override {
    spelling.member(member);
    fingerprint.member(member);
  }

  Spelling spelling;
  Fingerprint fingerprint;

 private:
  void pass(void (Sink::*take)(std::string_view), std::string_view text) {
    (spelling.*take)(text);
    (fingerprint.*take)(text);
  }
};

class UnitWriter {
 public:
  explicit UnitWriter(const JavaProgram& program) : program_(program) {}

  std::vector<Unit> write() && {
    for (const std::uint32_t file : program_.load_order_) {
      file_ = file;
      source_ = program_.source_of(file);
      budget_ = Budget(source_->bytes.size());
      try {
        for (std::uint32_t type = 0; type < source_->classes.size(); ++type) add_class(type);
        add_statements(source_->machine == Machine::jvm ? source_->classes.front().name : "",
                       [&](const auto& next) { source_->describe_rest(next); });
      } catch (const Damage& fault) {
        // What was not understood is the same only if every byte is.
        units_.push_back({.label = fmt::format("not read in full: {}", fault.what()),
                          .file = file,
                          .shape = sha256(source_->bytes)});
      }
    }
    return std::move(units_);
  }

 private:
  Unit& add(Fingerprint& fingerprint, std::string label) {
    return units_.emplace_back(Unit{.label = std::move(label),
                                    .file = file_,
                                    .shape = sha256(fingerprint.shape),
                                    .mentions = std::move(fingerprint.mentions)});
  }

  // A second class or member of one name is told by its place, and nothing mentions it.
  void name(Unit& unit, std::string key, std::string stem, bool is_generated) {
    unit.naming = is_generated  ? Unit::Naming::obfuscated
                  : stem != key ? Unit::Naming::numbered
                                : Unit::Naming::chosen;
    if (!keys_.insert(key).second) {
      key += " in " + program_.files_[file_].path;
      stem += " in " + without_numbers(program_.files_[file_].path);
    }
    if (unit.naming == Unit::Naming::numbered) unit.stem = std::move(stem);
    unit.key = std::move(key);
  }

  void name(Unit& unit, const Class& owner, const Member& member) {
    const std::string stem =
        is_numbered_by_compiler(member) ? without_numbers(member.name) : std::string(member.name);
    name(unit, key_of({owner.name, member.name, member.descriptor}),
         key_of({without_numbers(owner.name), stem, without_numbers(member.descriptor)}),
         looks_generated(member.name) || looks_generated_class(owner.name));
    if (unit.naming == Unit::Naming::obfuscated && member.name.size() > 3) unit.stem = stem;
  }

  template <class Describe>
  void add_statements(std::string_view owner, const Describe& describe) {
    std::optional<BothSinks> open;
    const auto close = [&] {
      if (open) add(open->fingerprint, std::move(open->spelling.text));
    };
    describe([&]() -> Sink& {
      close();
      budget_.spend(4);
      open.emplace(*source_, budget_, program_.hierarchy_);
      if (!owner.empty()) open->type(owner);
      open->word(owner.empty() ? "" : ": ");
      return *open;
    });
    close();
  }

  // A loader finds a class file by its path, so the same class at another is not the same.
  void write_place(const Class& type, Sink& sink) const {
    std::string_view path = program_.files_[file_].path;
    if (source_->machine == Machine::dalvik) {
      path = path.substr(0, path.rfind('/') + 1);
    } else if (const std::string own = to_utf8(type.name) + ".class"; path.ends_with(own)) {
      path.remove_suffix(own.size());
    }
    if (path.empty()) return;
    sink.word(" in ");
    sink.name(path);
  }

  void add_class(std::uint32_t number) {
    const Class& type = source_->classes[number];
    BothSinks head(*source_, budget_, program_.hierarchy_);
    head.word(modifiers(type.access, Declared::type) +
              ((type.access & access::is_interface) != 0 ? "interface " : "class "));
    head.spelling.type(type.name);
    head.word(" extends ");
    head.type(type.super);
    for (const std::string_view& each : type.interfaces) {
      head.word(&each == type.interfaces.data() ? " implements " : ", ");
      head.type(each);
    }
    head.word(fmt::format(" ({:#x})", type.access));
    write_place(type, head);
    const std::size_t own = units_.size();
    name(add(head.fingerprint, std::move(head.spelling.text)), std::string(type.name),
         without_numbers(type.name), looks_generated_class(type.name));

    for (const Field& field : type.fields) add_field(type, field);
    for (std::uint32_t method = 0; method < type.methods.size(); ++method) add_method(number, method);
    for (std::size_t member = own + 1; member < units_.size(); ++member)
      units_[own].hint += std::hash<Digest>()(units_[member].shape);
    for (std::size_t member = own + 1; member < units_.size(); ++member)
      units_[member].hint = units_[own].hint;
    add_statements(type.name, [&](const auto& next) { source_->describe(type, next); });
  }

  void add_field(const Class& owner, const Field& field) {
    BothSinks sink(*source_, budget_, program_.hierarchy_);
    sink.word(modifiers(field.access, Declared::field));
    sink.fingerprint.number(field.access);
    sink.descriptor(field.descriptor);
    sink.word(" ");
    sink.type(owner.name);
    sink.spelling.word("." + member_name(field.name));
    source_->describe(field, sink);
    name(add(sink.fingerprint, std::move(sink.spelling.text)), owner, field);
  }

  void add_method(std::uint32_t type, std::uint32_t number) {
    const std::vector<JavaProgram::MethodPlace>& places = program_.methods_;
    while (next_ < places.size() && std::tie(places[next_].file, places[next_].type, places[next_].method) !=
                                        std::tie(file_, type, number))
      ++next_;
    if (next_ == places.size()) {
      next_ = matched_;
      throw Damage("some of its methods could not be listed");
    }
    matched_ = next_;
    const Class& owner = source_->classes[type];
    const Method& method = owner.methods[number];
    Fingerprint fingerprint(*source_, budget_, program_.hierarchy_);
    fingerprint.type(owner.name);
    const std::uint32_t length = write_method(*source_, owner, method, fingerprint);
    const std::vector<engine::Symbol>& symbols = program_.index.symbols;
    Unit& unit =
        add(fingerprint,
            std::ranges::lower_bound(symbols, places[next_].address, {}, &engine::Symbol::address)->shown());
    unit.procedure = places[next_].address;
    unit.length = length;
    name(unit, owner, method);
  }

  const JavaProgram& program_;
  std::vector<Unit> units_;
  std::set<std::string> keys_;
  std::uint32_t file_ = 0;
  std::shared_ptr<const ClassSource> source_;
  Budget budget_{0};
  std::size_t next_ = 0;  // among the program's methods, which are in the order of this walk
  std::size_t matched_ = 0;
};

std::vector<Unit> JavaProgram::units() const {
  return UnitWriter(*this).write();
}

}  // namespace rea::jvm
