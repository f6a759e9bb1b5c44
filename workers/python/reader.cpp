#include "workers/python/reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/digest.h"
#include "ipc/shared/words.h"
#include "workers/bytecode/magic.h"
#include "workers/bytecode/text.h"
#include "workers/python/callees.h"

namespace rea::python {
namespace {

using bytecode::Code;
using bytecode::Symbol;

constexpr std::uint32_t header_size = 16;
constexpr std::uint32_t is_function = 1;  // CO_OPTIMIZED, which the body of a class lacks

unsigned checked_version(std::string_view bytes) {
  if (const unsigned version = bytecode::python_version(bytes)) return version;
  throw Damage(
      has_at(bytes, 2, "\r\n")
          ? fmt::format("its magic number, {}, is of no release from CPython 3.8 to 3.14", le16(bytes, 0))
          : "it has no magic number");
}

// "shop.till" for site-packages/shop/__pycache__/till.cpython-312.pyc: as many folders as could be packages.
std::string module_name(std::string_view path) {
  const std::vector<std::string_view> parts = bytecode::split(path, '/');
  std::string name(parts.empty() ? "" : parts.back().substr(0, parts.back().find('.')));
  for (auto folder = parts.rbegin() + (parts.empty() ? 0 : 1); folder != parts.rend(); ++folder) {
    if (folder->empty() || folder->find_first_of("-. ") != std::string_view::npos) break;
    if (*folder != "__pycache__") name = std::string(*folder) + '.' + name;
  }
  return name.empty() ? "module" : name;
}

// Names may repeat in a table, and then only their places tell two variables apart.
std::vector<std::string> spelled_variables(const std::vector<const Object*>& names) {
  std::map<std::string_view, unsigned> counts;
  std::vector<std::string> spelled;
  for (const Object* each : names) {
    const unsigned count = ++counts[each->bytes];
    spelled.push_back(bytecode::name(each->bytes) + (count > 1 ? fmt::format("#{}", count) : ""));
  }
  return spelled;
}

// The argument, with what it stands for where that is an operator.
std::string number_operand(const Opcode& opcode, std::uint32_t argument, unsigned version) {
  static const auto binary =
      bytecode::split("+ & // << @ * % | ** >> - / ^ += &= //= <<= @= *= %= |= **= >>= -= /= ^= []");
  static const auto comparisons = bytecode::split("<,<=,==,!=,>,>=,in,not in,is,is not,exception match", ',');
  const auto with = [&](const std::vector<std::string_view>& meanings, std::uint32_t index) {
    return index < meanings.size() ? fmt::format("{} ({})", argument, meanings[index])
                                   : std::to_string(argument);
  };
  if (opcode.operand == Operand::comparison)
    return with(comparisons, argument >> (version >= 13 ? 5 : version == 12 ? 4 : 0));
  if (opcode.name == "CONTAINS_OP") return with(comparisons, argument < 2 ? 6 + argument : UINT32_MAX);
  if (opcode.name == "IS_OP") return with(comparisons, argument < 2 ? 8 + argument : UINT32_MAX);
  return with(binary, opcode.name == "BINARY_OP" ? argument : UINT32_MAX);
}

class CompiledFile final : public bytecode::Module {
 public:
  CompiledFile(std::string_view path, std::string_view file)
      : Module(file), version_(checked_version(file)), marshal_(*this, header_size, version_) {
    architecture = fmt::format("cpython-3.{}", version_);
    names_.module = module_name(path);
    const std::size_t last_dot = names_.module.rfind('.');
    if (last_dot != std::string::npos) names_.package = names_.module.substr(0, last_dot);
    if (names_.module.ends_with(".__init__")) names_.module = names_.package;
    declare_header();
    attempt([&] { find_procedures(); });
    if (symbols.empty()) throw Damage(damage);
    entry = 0;
    code_of(symbols.front());  // for the names that it binds
    for (const auto& [variable, bound] : names_.globals) {
      if (bound != nullptr && bound->is_imported && !bound->name.empty())
        libraries.push_back(bound->name.substr(0, bound->name.find('.')));
    }
  }

 private:
  struct Scope {
    const CodeObject* code = nullptr;
    std::string name;
    std::string self;  // the class around it
  };
  // The tables of the code object that is being decoded.
  struct Tables {
    const CodeObject& object;
    std::vector<const Object*> cells;
    std::vector<std::string> spelled_locals;
    std::vector<std::string> spelled_cells;
    std::set<const Object*> used;
  };

  // The time of the source is left out. Its size or its hash decides whether Python takes this file instead.
  void declare_header() {
    const std::uint32_t flags = le32(bytes, 4);
    declare(fmt::format("{}, header flags {:#x}", architecture, flags));
    declare(fmt::format("compiled from {}, {}", bytecode::literal(marshal_.root().file),
                        (flags & 1) != 0 ? "of hash " + to_hex(bytes.substr(8, 8))
                                         : "of " + counted(le32(bytes, 12), "byte")));
    if (marshal_.end() == bytes.size()) return;
    declare("after the code: " + bytecode::opaque(bytes.substr(marshal_.end())));
    note_damage(fmt::format("{} follow its code", counted(bytes.size() - marshal_.end(), "byte")));
  }

  void add_procedure(Scope scope) {
    const bool is_root = scopes_.empty();
    const std::string name = is_root ? scope.name + ".<module>" : scope.name;
    const std::string key = bytecode::plain(bytecode::name(name));
    const std::uint32_t symbol = define({.kind = Symbol::Kind::procedure,
                                         .name = name,
                                         .key = key,
                                         .stem = !is_root && name.find('<') != name.npos ? key : "",
                                         .offset = offset_of(scope.code->instructions),
                                         .size = static_cast<std::uint32_t>(scope.code->instructions.size()),
                                         .origin = static_cast<std::uint32_t>(scopes_.size())});
    names_.procedures[name] = numbers_[scope.code] = symbol;
    scopes_.push_back(std::move(scope));
  }

  void find_procedures() {
    add_procedure({&marshal_.root(), names_.module});
    for (std::size_t number = 0; number < scopes_.size(); ++number) {
      const Scope& outer = scopes_[number];
      const bool is_class = number > 0 && (outer.code->flags & is_function) == 0;
      spend(outer.code->constants->items.size());
      for (const Object* constant : outer.code->constants->items) {
        if (constant->code == nullptr || numbers_.contains(constant->code)) continue;
        add_procedure({constant->code, outer.name + '.' + std::string(constant->code->name),
                       is_class ? outer.name : outer.self});
        if (number == 0 && !constant->code->name.starts_with('_') && !constant->code->name.starts_with('<'))
          exports.emplace_back(symbols.back().name, symbols.size() - 1);
      }
    }
    if (scopes_.size() < marshal_.code_count()) note_damage("it has code inside another constant");
  }

  static std::string signature_of(const Symbol& procedure, const Tables& tables) {
    const CodeObject& object = tables.object;
    const auto local = [&](std::uint64_t number) {
      if (number >= tables.spelled_locals.size()) throw Damage("it has more parameters than variables");
      return tables.spelled_locals[number];
    };
    std::vector<std::string> parameters;
    for (std::uint32_t number = 0; number < object.arguments; ++number)
      parameters.push_back(local(number) + (number + 1 == object.positional_only ? ", /" : ""));
    std::uint64_t next = std::uint64_t{object.arguments} + object.keyword_only;
    if ((object.flags & 4) != 0 || object.keyword_only > 0)
      parameters.push_back("*" + ((object.flags & 4) != 0 ? local(next++) : ""));
    for (std::uint64_t number = 0; number < object.keyword_only; ++number)
      parameters.push_back(local(object.arguments + number));
    if ((object.flags & 8) != 0) parameters.push_back("**" + local(next));
    return fmt::format("{}({})", bytecode::name(procedure.name), join(parameters));
  }

  void describe(const Tables& tables, Code& code) {
    const CodeObject& object = tables.object;
    code.notes.push_back(fmt::format("flags {:#x}, {} positional only, a stack of {}{}", object.flags,
                                     object.positional_only, object.stack,
                                     version_ >= 11 ? ", named " + bytecode::literal(object.qualified_name)
                                                    : fmt::format(", {} locals, {} cells", object.local_count,
                                                                  object.cells->items.size())));
    if (&object == &marshal_.root()) code.notes.push_back("name " + bytecode::literal(object.name));
    spend(object.file.size() + object.local_kinds.size() + object.qualified_name.size());
    if (object.file != marshal_.root().file) code.notes.push_back("from " + bytecode::literal(object.file));
    if (object.lines.size() > 16 * object.instructions.size() + 1024) {
      spend(object.lines.size());
      code.notes.push_back("an outsize line table: " + bytecode::opaque(object.lines));
    }
    code.locals = tables.spelled_locals;
    if (version_ < 11) {
      for (const std::string& cell : tables.spelled_cells) code.locals.push_back(cell + " (shared)");
    } else {
      code.notes.push_back("kinds of variables " + to_hex(object.local_kinds));
    }
  }

  // With the strings and the code that it holds.
  std::string use_constant(const Object& constant, std::uint32_t offset, Code& code) {
    for (std::vector<const Object*> pending{&constant}; !pending.empty();) {
      const Object& each = *pending.back();
      pending.pop_back();
      spend(16 + 16 * each.items.size());
      pending.insert(pending.end(), each.items.rbegin(), each.items.rend());
      if (each.kind != Object::Kind::text && each.kind != Object::Kind::bytes) continue;
      auto known = texts_.find(&each);
      if (known == texts_.end())
        known = texts_.emplace(&each, string_at(offset_of(each.bytes), each.bytes)).first;
      code.uses.push_back({offset, bytecode::ReferenceKind::address, known->second, true});
    }
    if (constant.code == nullptr) return constant.spelling();
    const auto symbol = numbers_.find(constant.code);
    if (symbol == numbers_.end()) throw Damage("it holds code that was not read");
    // To define a function is not to call it, but a lambda or a comprehension has no other caller.
    using enum bytecode::ReferenceKind;
    code.uses.push_back({offset, constant.code->name.starts_with('<') ? address : read, symbol->second});
    return "code " + bytecode::mention(symbols[symbol->second].key, symbols[symbol->second].key);
  }

  // Fills in what the step's argument stands for, and returns that as text.
  std::string resolve(Step& step, std::uint32_t next, Tables& tables, Code& code) {
    const Opcode& opcode = *step.opcode;
    const std::uint32_t argument = step.argument;
    const auto item = [](const std::vector<const Object*>& table, std::uint32_t index) -> const Object& {
      if (index >= table.size()) throw Damage("an instruction has an index beyond its table");
      return *table[index];
    };
    const std::uint64_t distance = std::uint64_t{argument} * (version_ >= 10 ? 2 : 1);
    const auto jump = [&](std::uint64_t target) {
      step.target = static_cast<std::uint32_t>(std::min<std::uint64_t>(target, UINT32_MAX));
      return std::string();
    };
    switch (opcode.operand) {
      case Operand::none: return argument == 0 ? "" : fmt::format("; unused argument {}", argument);
      case Operand::forward: return jump(next + distance);
      case Operand::backward: return jump(next - distance);
      case Operand::absolute: return jump(distance);
      case Operand::constant:
        tables.used.insert(step.constant = &item(tables.object.constants->items, argument));
        return use_constant(*step.constant, step.offset, code);
      case Operand::name: {
        // The lowest bits may say that a call follows, and that `super` was given its arguments.
        const unsigned bits = opcode.name == "LOAD_SUPER_ATTR" ? 2 : opcode.counted_bits;
        const Object& name = item(tables.object.names->items, argument >> bits);
        tables.used.insert(&name);
        step.names = {name.bytes};
        spend(name.bytes.size());
        return bytecode::name(name.bytes) + (bits > 0 && (argument & 1) != 0 ? " (to call)" : "") +
               (bits > 1 && (argument & 2) != 0 ? " (two arguments)" : "");
      }
      case Operand::local:
      case Operand::cell: {
        const bool is_cell = opcode.operand == Operand::cell && version_ < 11;
        const auto variable = [&](std::uint32_t index) {
          step.names.push_back(item(is_cell ? tables.cells : tables.object.locals->items, index).bytes);
          spend(step.names.back().size());
          return (is_cell ? tables.spelled_cells : tables.spelled_locals)[index];
        };
        if (opcode.name.find("FAST") == opcode.name.rfind("FAST")) return variable(argument);
        const std::string first = variable(argument >> 4);
        return first + ", " + variable(argument & 15);
      }
      default: return number_operand(opcode, argument, version_);
    }
  }

  void read_instructions(Tables& tables, CalleeFinder& callees, Code& code) {
    const std::array<Opcode, 256>& opcodes = opcodes_of(version_);
    for (bytecode::ByteReader in(tables.object.instructions); !in.is_at_end();) {
      Step step{.offset = in.position()};
      do {
        spend(2);
        const std::uint8_t number = in.u8();
        step.opcode = &opcodes[number];
        step.argument = step.argument << 8 | in.u8();
        if (step.opcode->name.empty())
          throw Damage(fmt::format("opcode {} is not one of {}", number, architecture));
      } while (step.opcode->name == "EXTENDED_ARG");
      const std::string_view caches = in.take(std::uint64_t{2} * step.opcode->caches);
      Code::Instruction instruction{step.offset, std::string(step.opcode->name)};
      if (const std::string operand = resolve(step, in.position(), tables, code); !operand.empty())
        instruction.text += ' ' + operand;
      if (caches.find_first_not_of('\0') != caches.npos) instruction.text += " ; caches " + to_hex(caches);
      if (step.target) instruction.targets = {*step.target};
      instruction.falls_through = step.opcode->action != Action::leave;
      add(code, std::move(instruction));
      callees.take(step);
    }
  }

  // Python searches the table by the highest bit, which must mark the start of each entry and nothing else.
  void read_handlers(std::string_view table, Code& code) {
    spend(32 * table.size());
    for (bytecode::ByteReader in(table); !in.is_at_end();) {
      const std::uint32_t first = in.position();
      const auto number = [&] {
        std::uint32_t value = 0;
        for (std::uint8_t byte = 0x40; (byte & 0x40) != 0; value = value << 6 | (byte & 0x3f)) {
          byte = in.u8();
          if ((byte >= 0x80) != (in.position() == first + 1) || value >= 1 << 23)
            throw Damage("its table of handlers is malformed");
        }
        return value;
      };
      Code::Handler handler{.start = 2 * number()};
      handler.end = handler.start + 2 * number();
      handler.target = 2 * number();
      const std::uint32_t depth = number();
      handler.kind = fmt::format("handler at depth {}{}", depth >> 1, (depth & 1) != 0 ? " with lasti" : "");
      code.handlers.push_back(std::move(handler));
    }
  }

  // A function's first constant is its documentation, which no instruction loads.
  void note_unused(const Tables& tables, Code& code) {
    const std::vector<const Object*>& constants = tables.object.constants->items;
    for (std::size_t index = 0; index < constants.size(); ++index) {
      const bool is_first_text = index == 0 && constants[0]->kind == Object::Kind::text;
      if (!is_first_text && tables.used.contains(constants[index])) continue;
      code.notes.push_back((index == 0 ? "first constant " : "unused constant ") +
                           use_constant(*constants[index], 0, code));
      spend(code.notes.back().size());
    }
    for (const Object* name : tables.object.names->items) {
      if (!tables.used.contains(name))
        spend(code.notes.emplace_back("unused name " + name->spelling()).size());
    }
  }

  void decode(const Symbol& procedure, Code& code) override {
    const Scope& scope = scopes_[procedure.origin];
    const CodeObject& object = *scope.code;
    Tables tables{object};
    for (const Object* table : {object.locals, object.cells, object.free, object.constants, object.names}) {
      if (table == nullptr) continue;
      spend(16 * table->items.size());
      if (table == object.constants) continue;
      for (const Object* name : table->items) spend(name->bytes.size());
    }
    if (version_ < 11) {
      tables.cells = object.cells->items;
      tables.cells.insert(tables.cells.end(), object.free->items.begin(), object.free->items.end());
    }
    tables.spelled_locals = spelled_variables(object.locals->items);
    tables.spelled_cells = spelled_variables(tables.cells);
    code.signature = signature_of(procedure, tables);
    describe(tables, code);

    const bool is_root = procedure.origin == 0;
    if (is_root) names_.globals.clear();
    CalleeFinder callees(*this, names_, scope.name, scope.self);
    std::optional<Damage> fault;
    try {
      read_instructions(tables, callees, code);
    } catch (const Damage& met) {
      fault = met;
    }
    if (is_root) names_.globals = callees.variables();
    callees.add_uses(code);
    if (fault) throw Damage(*fault);
    read_handlers(object.handlers, code);
    note_unused(tables, code);
  }

  unsigned version_;
  Marshal marshal_;
  Namespace names_;
  std::deque<Scope> scopes_;
  std::map<const CodeObject*, std::uint32_t> numbers_;  // of their symbols
  std::map<const Object*, std::uint32_t> texts_;        // their numbers among the strings
};

}  // namespace

std::unique_ptr<bytecode::Module> read_module(std::string_view path, std::string_view bytes) {
  return std::make_unique<CompiledFile>(path, bytes);
}

}  // namespace rea::python
