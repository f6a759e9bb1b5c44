#include "workers/bytecode/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ipc/error.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/bytecode/listing.h"
#include "workers/bytecode/text.h"

namespace rea::bytecode {
namespace {

using engine::Address;

class ModuleProgram final : public engine::Program {
 public:
  ModuleProgram(const Format& format, std::span<const engine::File> files) : files_(files) {
    const Address end = files.empty() ? 0 : files.back().base + files.back().bytes.size();
    const Address first_spare = spare_ = (end / 0x1000 + 1) * 0x1000;
    for (std::uint32_t file = 0; file < files.size(); ++file) {
      try {
        parts_.push_back({file, format.read(files[file].path, files[file].bytes)});
      } catch (const Damage& fault) {
        damage.emplace_back(file, fault.what());
      }
    }
    for (Part& part : parts_) index_procedures(part);
    for (Part& part : parts_) link(part);
    qualify_names();
    document.format = format.name;
    document.variant = document.architecture = parts_.empty() ? "" : parts_.front().module->architecture;
    document.segments = {{{.name = "files", .end = end}},
                         {{.name = "imports", .start = first_spare, .end = spare_}}};
  }

  [[nodiscard]] bool is_empty() const { return parts_.empty(); }

  [[nodiscard]] engine::Body body(Address address) const override {
    return body_of(code_at(address), address, procedures_.at(address).symbol->size);
  }

  [[nodiscard]] std::string listing(Address address) const override {
    return plain(listing_of(code_at(address)));
  }

  [[nodiscard]] std::vector<engine::Unit> units() const override {
    std::vector<engine::Unit> units;
    for (const Part& part : parts_) add_units(units, part);
    return units;
  }

 private:
  struct Part {
    std::uint32_t file = 0;
    std::unique_ptr<Module> module;
    std::vector<Address> addresses;                   // of its symbols
    std::vector<std::pair<Address, Code::Use>> uses;  // by procedure, until they are linked
  };
  struct Placed {
    const Part* part = nullptr;
    const Symbol* symbol = nullptr;
    std::size_t number = 0;  // in the index
  };
  struct Procedure {
    Module* module = nullptr;
    const Symbol* symbol = nullptr;
    std::string qualifier;  // within its file, since a comparison reads only some of the others
  };
  using Name = std::pair<std::string_view, std::string_view>;  // with the parameters

  [[nodiscard]] Code code_at(Address address) const {
    const Procedure& procedure = procedures_.at(address);
    procedure.module->begin_pass();
    return procedure.module->code_of(*procedure.symbol);
  }

  Placed add_symbol(const Part& part, const Symbol& symbol, std::optional<Address> address) {
    if (!address) address = std::exchange(spare_, spare_ + std::max(symbol.size, 1U));
    index.symbols.push_back({.address = *address,
                             .size = symbol.size,
                             .kind = symbol.kind,
                             .name = symbol.name,
                             .parameters = symbol.parameters});
    return placed_.emplace_back(Placed{&part, &symbol, index.symbols.size() - 1});
  }

  // Compilers let equal bodies share their bytes. All but the first of those get addresses past the files.
  [[nodiscard]] bool is_free(Address start, std::uint32_t size) const {
    const auto next = procedures_.lower_bound(start);
    return (next == procedures_.end() || next->first >= start + std::max(size, 1U)) &&
           (next == procedures_.begin() ||
            std::prev(next)->first + std::prev(next)->second.symbol->size <= start);
  }

  void index_procedures(Part& part) {
    Module& module = *part.module;
    const Address base = files_[part.file].base;
    module.begin_pass();
    for (std::size_t number = 0; number < module.symbols.size(); ++number) {
      const Symbol& symbol = module.symbols[number];
      part.addresses.push_back(0);
      if (symbol.kind != Symbol::Kind::procedure) continue;
      const bool is_in_place = symbol.offset && is_free(base + *symbol.offset, symbol.size);
      const Placed placed =
          add_symbol(part, symbol, is_in_place ? std::optional(base + *symbol.offset) : std::nullopt);
      const Address address = part.addresses.back() = index.symbols.back().address;
      procedures_[address] = {&module, &symbol};
      defined_.try_emplace({symbol.name, symbol.parameters}, placed);
      const Code code = module.code_of(symbol);
      if (!code.damage.empty()) module.note_damage(fmt::format("in {}, {}", quote(symbol.name), code.damage));
      for (const Code::Use& use : code.uses) part.uses.emplace_back(address, use);
    }
    module.finish();
    if (!module.damage.empty()) damage.emplace_back(part.file, module.damage);
  }

  // What one file imports may be another's, but never its own, however alike the names.
  Address address_of_other(const Part& part, const Symbol& symbol) {
    if (symbol.offset)
      return index.symbols[add_symbol(part, symbol, files_[part.file].base + *symbol.offset).number].address;
    const Name name{symbol.name, symbol.parameters};
    const auto defined = defined_.find(name);
    if (!symbol.library.empty() && defined != defined_.end() && defined->second.part != &part)
      return index.symbols[defined->second.number].address;
    const auto [known, is_new] = outside_.try_emplace({name, symbol.library}, index.symbols.size());
    if (is_new) add_symbol(part, symbol, std::nullopt);
    engine::Symbol& shared = index.symbols[known->second];
    shared.kind = std::min(shared.kind, symbol.kind);
    if (is_new && !symbol.library.empty())
      index.linkage.imports.push_back(
          {.name = symbol.name + symbol.parameters, .library = symbol.library, .stub = shared.address});
    return shared.address;
  }

  void link(Part& part) {
    const Module& module = *part.module;
    const Address base = files_[part.file].base;
    part.addresses.resize(module.symbols.size());
    for (std::size_t number = 0; number < module.symbols.size(); ++number) {
      const Symbol& symbol = module.symbols[number];
      if (symbol.kind != Symbol::Kind::procedure) part.addresses[number] = address_of_other(part, symbol);
    }
    for (const analysis::Item& string : module.strings)
      index.strings.push_back({base + string.address, string.text});
    for (const auto& [procedure, use] : std::exchange(part.uses, {})) {
      const Address target =
          use.is_string ? base + module.strings[use.target].address : part.addresses[use.target];
      index.edges.push_back({procedure + use.offset, target, use.kind});
    }
    for (const auto& [name, number] : module.exports)
      index.linkage.exports.push_back({.name = name,
                                       .address = part.addresses[number],
                                       .is_code = module.symbols[number].kind != Symbol::Kind::other});
    for (const std::string& library : module.libraries) {
      if (libraries_.insert(library).second) index.linkage.libraries.push_back(library);
    }
    if (module.entry && parts_.size() == 1) document.entry = part.addresses[*module.entry];
  }

  // Procedures of one name are told apart by their parameters, then by their files, then by number.
  void qualify_names() {
    std::map<std::string_view, std::size_t> namesakes;
    std::map<Name, std::pair<const Part*, std::size_t>> latest;
    std::erase_if(placed_,
                  [&](const Placed& each) { return index.symbols[each.number].kind == Symbol::Kind::other; });
    for (const Placed& each : placed_) ++namesakes[each.symbol->name];
    for (const auto& [part, symbol, number] : placed_) {
      if (namesakes[symbol->name] == 1) continue;
      const Name name{symbol->name, symbol->parameters};
      auto& [latest_part, count] = latest[name];
      count = std::exchange(latest_part, part) == part ? count + 1 : 1;
      const auto first = defined_.find(name);
      std::string& qualifier = index.symbols[number].qualifier = symbol->parameters;
      if (count > 1) qualifier += fmt::format(" #{}", count);
      if (symbol->kind == Symbol::Kind::procedure)
        procedures_.at(index.symbols[number].address).qualifier = qualifier;
      if (first != defined_.end() && first->second.part != part)
        qualifier += " in " + files_[part->file].path;
    }
  }

  // Each of the unit's mentions begins with a scope of that size.
  static void add_entries(engine::Unit& unit, const std::vector<std::string>& entries,
                          std::size_t scope_size) {
    if (entries.empty()) return;
    std::map<std::string_view, std::uint32_t> numbers;
    for (std::uint32_t number = 0; number < unit.mentions.size(); ++number)
      numbers[std::string_view(unit.mentions[number]).substr(scope_size)] = number;
    for (const std::string& entry : entries) {
      std::vector<std::string> keys;
      without_mentions(entry, keys);
      unit.entries.push_back(
          {plain(entry), keys.size() == 1 ? std::optional(numbers.at(keys[0])) : std::nullopt});
    }
  }

  // The file is part of each key and shape: code that moves to another is not the same to its users.
  void add_units(std::vector<engine::Unit>& units, const Part& part) const {
    const std::string scope = sha256(files_[part.file].path).hex().substr(0, 24);
    const auto add = [&](std::string_view text, const std::string& key,
                         const std::string& stem) -> engine::Unit& {
      engine::Unit unit{
          .key = key.empty() ? "" : scope + key,
          .stem = stem.empty() ? "" : scope + stem,
          .naming = stem.empty() ? engine::Unit::Naming::chosen : engine::Unit::Naming::numbered,
          .file = part.file};
      unit.shape = sha256(scope + without_mentions(text, unit.mentions));
      for (std::string& mentioned : unit.mentions) mentioned.insert(0, scope);
      return units.emplace_back(std::move(unit));
    };
    Module& module = *part.module;
    module.begin_pass();
    for (std::size_t number = 0; number < part.addresses.size(); ++number) {
      const Symbol& symbol = module.symbols[number];
      if (symbol.kind != Symbol::Kind::procedure) continue;
      Code code = module.code_of(symbol);
      if (!code.damage.empty() && symbol.offset) {
        module.attempt([&] {
          module.spend(symbol.size);
          code.notes.push_back(opaque(module.bytes.substr(*symbol.offset, symbol.size)));
        });
      }
      engine::Unit& unit = add(listing_of(code), symbol.key, symbol.stem);
      unit.procedure = part.addresses[number];
      unit.label = symbol.name + procedures_.at(*unit.procedure).qualifier;
      unit.length = static_cast<std::uint32_t>(code.instructions.size());
    }
    for (const Declaration& each : module.declarations) {
      engine::Unit& unit = add(each.text + '\n' + join(each.entries, "\n"), each.key, each.stem);
      unit.label = plain(abridged(plain(each.text)));
      add_entries(unit, each.entries, scope.size());
    }
  }

  std::span<const engine::File> files_;
  std::vector<Part> parts_;  // of the files that could be read
  std::map<Address, Procedure> procedures_;
  Address spare_ = 0;
  // Needed only while the index is made.
  std::vector<Placed> placed_;
  std::map<Name, Placed> defined_;
  std::map<std::pair<Name, std::string_view>, std::size_t> outside_;
  std::set<std::string_view> libraries_;
};

}  // namespace

std::unique_ptr<engine::Program> open_program(const Format& format, std::span<const engine::File> files) {
  auto program = std::make_unique<ModuleProgram>(format, files);
  if (!program->is_empty() || program->damage.empty()) return program;
  const auto& [file, reason] = program->damage.front();
  throw Failure(
      ErrorCode::target_unavailable,
      fmt::format("{} cannot be read as {}: {}.", quote(files[file].path), format.description, reason),
      "Get a whole copy of it. read_artifact shows its bytes.");
}

}  // namespace rea::bytecode
