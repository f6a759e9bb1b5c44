// One pass over the files of a Java program, which finds its names, strings and references.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "workers/jvm/java_program.h"
#include "workers/jvm/names.h"
#include "workers/jvm/sink.h"

namespace rea::jvm {

using engine::ReferenceKind;
using engine::Symbol;

class Indexer {
 public:
  explicit Indexer(JavaProgram& program) : program_(program), index_(program.index), files_(program.files_) {}

  void run() {
    const Address end = files_.empty() ? 0 : files_.back().base + files_.back().bytes.size();
    const Address first_spare = spare_ = (end / 0x1000 + 1) * 0x1000;
    for (const std::uint32_t file : in_load_order()) read_file(file);
    link();
    qualify_names();
    list_linkage();
    std::ranges::stable_sort(program_.virtual_calls_, {}, &JavaProgram::VirtualCall::source);

    analysis::Document& document = program_.document;
    const bool has_dex = std::ranges::any_of(program_.dexes_, [](const auto& dex) { return dex != nullptr; });
    document.format = has_dex ? "dex" : "java-class";
    document.variant = document.architecture = has_dex ? "dalvik" : "jvm";
    document.segments = {{{.name = "classes", .end = end}},
                         {{.name = "imports", .start = first_spare, .end = spare_}}};
    if (mains_.size() == 1) document.entry = mains_.front();
  }

 private:
  // What is needed of a symbol until all are known.
  struct Origin {
    std::string_view descriptor;
    std::uint32_t file = 0;
    bool is_copy = false;
    bool is_exported = false;
    std::string_view imported_from;
  };

  // Takes the strings and references of one instruction or declaration after another.
  class Gatherer final : public Sink {
   public:
    Gatherer(Indexer& indexer, const ClassSource& source, Budget& budget, const engine::File& file)
        : Sink(source, budget),
          indexer_(indexer),
          file_(file),
          references_(source.constant_count, UINT32_MAX) {}

    void take(const Instruction& instruction, Address address) {
      begin(address, false);
      use_ = instruction.use;
      constant(*instruction.constant);
    }

    Sink& begin(Address source, bool is_declaration = true) {
      source_ = source;
      is_declaration_ = is_declaration;
      is_muted_ = false;
      return *this;
    }

    void string(std::string_view text) override {
      if (is_muted_) return;
      spend(text.size() / 16);
      // An empty one would share its address with what follows it.
      const Address address =
          file_.base + static_cast<Address>(text.data() - file_.bytes.data()) - (text.empty() ? 1 : 0);
      const auto [known, is_new] = indexer_.strings_.try_emplace(text, address);
      if (is_new) indexer_.index_.strings.push_back({address, to_utf8(text)});
      indexer_.index_.edges.push_back({source_, known->second, ReferenceKind::address});
    }

    void type(std::string_view name) override {
      if (!is_declaration_) refer(reference_to({.owner = name}), ReferenceKind::address);
    }

    // Compilers keep their own records in annotations, whose strings mean nothing to the program.
    void annotation(std::string_view descriptor) override {
      const std::string_view name = class_of(descriptor);
      is_muted_ =
          name.starts_with("dalvik/annotation/") || name.starts_with("scala/reflect/") ||
          (name.starts_with("kotlin/") && (name.ends_with("Metadata") || name.ends_with("Extension")));
      if (!is_muted_) refer(reference_to({.owner = name}), ReferenceKind::pointer);
    }

    void member(const Constant& member) override {
      static constexpr std::array kinds{ReferenceKind::address, ReferenceKind::read, ReferenceKind::write,
                                        ReferenceKind::call, ReferenceKind::call};
      if (is_declaration_) return;
      std::uint32_t& reference = references_[member.id];
      if (reference == UINT32_MAX) reference = reference_to(member.member);
      refer(reference, kinds[static_cast<std::size_t>(use_)]);
      if (use_ == Use::virtual_call || member.handle == HandleKind::invoke_virtual ||
          member.handle == HandleKind::invoke_interface)
        indexer_.program_.virtual_calls_.push_back({source_, reference});
    }

   private:
    std::uint32_t reference_to(const MemberRef& member) {
      spend((member.owner.size() + member.name.size() + member.descriptor.size()) / 16);
      std::vector<MemberRef>& all = indexer_.program_.references_;
      const auto [known, is_new] =
          indexer_.reference_numbers_.try_emplace(member, static_cast<std::uint32_t>(all.size()));
      if (is_new) all.push_back(member);
      return known->second;
    }

    void refer(std::uint32_t reference, ReferenceKind kind) {
      indexer_.unlinked_.push_back(indexer_.index_.edges.size());
      indexer_.index_.edges.push_back({source_, reference, kind});
    }

    Indexer& indexer_;
    const engine::File& file_;
    std::vector<std::uint32_t> references_;  // by the constant's id
    Address source_ = 0;
    Use use_ = Use::load;
    bool is_declaration_ = false;
    bool is_muted_ = false;
  };

  // The first class of a name is the one that runs: classes.dex comes before classes2.dex and before a DEX
  // among the assets, and a JAR's own classes before those that it has for later releases of Java.
  [[nodiscard]] std::vector<std::uint32_t> in_load_order() const {
    std::vector<std::uint32_t> order(files_.size());
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t file) {
      const std::string_view path = files_[file].path;
      const std::string_view dex = is_dex(files_[file].bytes) ? path : "";
      return std::tuple(path.find("META-INF/versions/") != path.npos, dex.find('/') != dex.npos, dex.size(),
                        dex);
    });
    return order;
  }

  template <class Read>
  void trying(std::uint32_t file, const Read& read) {
    try {
      read();
    } catch (const Damage& fault) {
      if (program_.damage.empty() || program_.damage.back().first != file)
        program_.damage.emplace_back(file, fault.what());
    }
  }

  void read_file(std::uint32_t file) {
    trying(file, [&] {
      const std::shared_ptr<const ClassSource> source = read_classes(files_[file].bytes);
      if (source->machine == Machine::dalvik) program_.dexes_[file] = source;
      if (!source->damage.empty()) program_.damage.emplace_back(file, source->damage);
      program_.load_order_.push_back(file);
      Budget budget(source->bytes.size());
      Gatherer gatherer(*this, *source, budget, files_[file]);
      for (std::uint32_t type = 0; type < source->classes.size(); ++type)
        read_class(*source, {0, file, type}, gatherer);
    });
  }

  void add_symbol(Symbol symbol, Origin origin) {
    symbol.is_secondary = symbol.is_secondary || origin.is_copy;
    index_.symbols.push_back(std::move(symbol));
    origins_.push_back(origin);
  }

  void read_class(const ClassSource& source, JavaProgram::MethodPlace place, Gatherer& gatherer) {
    const Class& type = source.classes[place.type];
    const Address base = files_[place.file].base;
    gatherer.spend((1 + type.fields.size() + type.methods.size()) * (1 + type.name.size() / 16));
    const bool is_copy = !program_.hierarchy_.add(type, base + type.offset);
    const std::string name = class_name(type.name);
    add_symbol({.address = base + type.offset, .name = name}, {.file = place.file, .is_copy = is_copy});
    trying(place.file,
           [&] { source.describe(type, [&]() -> Sink& { return gatherer.begin(base + type.offset); }); });

    const auto declare = [&](const Member& member, Symbol symbol) {
      gatherer.spend((member.name.size() + member.descriptor.size()) / 16);
      // A field with the type of a method must not be taken for one.
      if (!is_copy && (symbol.kind == Symbol::Kind::procedure || !member.descriptor.starts_with('(')))
        program_.hierarchy_.add({type.name, member.name, member.descriptor}, {symbol.address, member.access});
      symbol.name = name + '.' + member_name(member.name);
      const bool is_exported = (type.access & access::is_public) != 0 && !is_copy &&
                               (member.access & (access::is_public | access::is_protected)) != 0;
      add_symbol(std::move(symbol), {member.descriptor, place.file, is_copy, is_exported});
    };
    for (const Field& field : type.fields) {
      declare(field, {.address = base + field.offset});
      trying(place.file, [&] { source.describe(field, gatherer.begin(base + field.offset)); });
    }
    for (; place.method < type.methods.size(); ++place.method) {
      const Method& method = type.methods[place.method];
      place.address = base + (method.code_offset != 0 ? method.code_offset : method.offset);
      // Methods of a DEX whose code is the same may share it.
      if (program_.method_numbers_.contains(place.address)) place.address = take_spare(method.code_size);
      declare(method, {.address = place.address,
                       .size = method.code_size,
                       .kind = Symbol::Kind::procedure,
                       .is_secondary = (method.access & access::is_bridge) != 0,
                       .parameters = parameter_list(method.descriptor)});
      program_.method_numbers_[place.address] = static_cast<std::uint32_t>(program_.methods_.size());
      program_.methods_.push_back(place);
      if (method.name == "main" && method.descriptor == "([Ljava/lang/String;)V")
        mains_.push_back(place.address);
      trying(place.file, [&] { source.describe(method, gatherer.begin(place.address)); });
      if (method.code_offset == 0) continue;
      trying(place.file, [&] {
        gatherer.spend(method.code_size);
        const Code code = source.code(type, method, DebugNames::skip);
        gatherer.spend(code.handlers.size());
        for (const Instruction& instruction : code.instructions) {
          if (instruction.constant != nullptr) gatherer.take(instruction, place.address + instruction.offset);
        }
      });
    }
  }

  Address take_spare(std::uint64_t size) { return std::exchange(spare_, spare_ + (size / 8 + 1) * 8); }

  Address address_of(MemberRef reference) {
    const bool is_class = reference.name.empty() && reference.descriptor.empty();
    if (is_class) {
      if (const Address* address = program_.hierarchy_.address_of(reference.owner)) return *address;
    } else {
      const Hierarchy::Resolution resolution = program_.hierarchy_.resolve(reference);
      if (resolution.definition != nullptr) return resolution.definition->address;
      reference.owner = resolution.owner;
    }
    const auto [known, is_new] = imports_.try_emplace(reference, spare_);
    if (!is_new) return known->second;
    Symbol symbol{.address = take_spare(1), .name = class_name(reference.owner)};
    if (!is_class) symbol.name += '.' + member_name(reference.name);
    if (reference.descriptor.starts_with('(')) {
      symbol.kind = Symbol::Kind::imported_procedure;
      symbol.parameters = parameter_list(reference.descriptor);
    }
    add_symbol(std::move(symbol),
               {.descriptor = reference.descriptor, .imported_from = is_class ? "" : reference.owner});
    return known->second;
  }

  void link() {
    std::vector<Address> addresses;
    for (const MemberRef& reference : program_.references_) addresses.push_back(address_of(reference));
    for (const std::size_t edge : unlinked_) index_.edges[edge].target = addresses[index_.edges[edge].target];
  }

  // Overloads get their parameters. What is still alike then gets its type, its file, and at last its
  // address.
  void qualify(std::vector<std::uint32_t>& namesakes) {
    std::vector<Symbol>& symbols = index_.symbols;
    std::ranges::stable_sort(namesakes, {}, [&](std::uint32_t each) {
      return std::pair(symbols[each].is_secondary, symbols[each].kind);
    });
    const auto overloads = std::ranges::count_if(namesakes, [&](std::uint32_t each) {
      return symbols[each].kind != Symbol::Kind::other && !symbols[each].is_secondary;
    });
    std::set<std::string> taken;
    for (const std::uint32_t each : namesakes) {
      Symbol& symbol = symbols[each];
      const Origin& origin = origins_[each];
      if (overloads > 1 || symbol.is_secondary) symbol.qualifier = symbol.parameters;
      if (origin.is_copy) {
        symbol.qualifier += " in " + files_[origin.file].path;
      } else if (taken.contains(symbol.qualifier) && !origin.descriptor.empty()) {
        symbol.qualifier += ": " + type_name(origin.descriptor.substr(origin.descriptor.rfind(')') + 1));
      }
      if (taken.contains(symbol.qualifier))
        symbol.qualifier += " at " + analysis::address_text(symbol.address);
      taken.insert(symbol.qualifier);
    }
  }

  void qualify_names() {
    ByName<std::uint32_t> first_named;
    first_named.reserve(index_.symbols.size());
    std::map<std::uint32_t, std::vector<std::uint32_t>> namesakes;
    for (std::uint32_t symbol = 0; symbol < index_.symbols.size(); ++symbol) {
      const auto [first, is_new] = first_named.try_emplace(index_.symbols[symbol].name, symbol);
      if (!is_new) namesakes.try_emplace(first->second, 1, first->second).first->second.push_back(symbol);
    }
    for (auto& [first, all] : namesakes) qualify(all);
  }

  // A package stands for a library.
  void list_linkage() {
    std::set<std::string> packages;
    for (std::size_t each = 0; each < origins_.size(); ++each) {
      const Symbol& symbol = index_.symbols[each];
      if (origins_[each].is_exported) {
        index_.linkage.exports.push_back({.name = symbol.shown(),
                                          .address = symbol.address,
                                          .is_code = symbol.kind == Symbol::Kind::procedure});
      }
      const std::string_view owner = origins_[each].imported_from;
      if (owner.empty() || owner.starts_with('[')) continue;
      const std::string package =
          class_name(owner.substr(0, owner.find('/') == owner.npos ? 0 : owner.rfind('/')));
      if (!package.empty()) packages.insert(package);
      index_.linkage.imports.push_back({.name = symbol.shown(), .library = package, .slot = symbol.address});
    }
    index_.linkage.libraries.assign(packages.begin(), packages.end());
  }

  JavaProgram& program_;
  engine::Index& index_;
  std::span<const engine::File> files_;
  Address spare_ = 0;            // the next address that is in no file
  std::vector<Origin> origins_;  // of each symbol
  ByName<Address> strings_;
  ByMember<std::uint32_t> reference_numbers_;
  std::vector<std::size_t> unlinked_;  // the edges whose targets are still numbers of references
  ByMember<Address> imports_;
  std::vector<Address> mains_;
};

JavaProgram::JavaProgram(std::span<const engine::File> files) : files_(files), dexes_(files.size()) {
  Indexer(*this).run();
}

}  // namespace rea::jvm
