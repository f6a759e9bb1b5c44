#include "workers/native/decompile/c_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "workers/native/decompile/listing.h"
#include "workers/native/decompile/program_view.h"
#include "workers/native/decompile/storage.h"

namespace rea::native {
namespace {

using ir::Op;
using ir::c::Entity;

constexpr std::size_t most_functions = 32;
constexpr std::size_t most_instructions_of_others = 8000;

// One function of the file.
struct Part {
  std::unique_ptr<Routine> routine;
  std::unique_ptr<ir::c::FunctionWriter> writer;
  std::string name;
  ir::Bits wanted = 0;
};

Part make_part(Routines& routines, const Function& function, ir::c::Unit& unit, ir::Bits wanted) {
  Part part{.routine = routines.analyse(function, wanted),
            .name = unit.surroundings.at(function.start).name,
            .wanted = wanted};
  Routine& routine = *part.routine;
  part.writer =
      std::make_unique<ir::c::FunctionWriter>(routine.code, *routine.variables, routine.interface, unit);
  return part;
}

analysis::Pseudocode pseudocode_of(const Part& part, std::vector<analysis::PseudocodeLine> lines) {
  return {.lines = std::move(lines),
          .signature = part.writer->signature(part.name),
          .locals = part.writer->locals(),
          .intrinsics = part.routine->intrinsics};
}

bool takes_result_address(const Part& part) {
  const std::vector<Passed>& parameters = part.routine->signature.parameters;
  return !parameters.empty() && parameters[0].place == part.routine->convention.result_address;
}

class CFile {
 public:
  CFile(Routines& routines, const Program& program)
      : routines_(routines),
        program_(program),
        view_(program, true),
        unit_(program.image().word_size * 8, view_, true),
        storage_(program, unit_, [this](Address function) { waiting_.emplace_back(function, 0); }) {}

  analysis::Pseudocode write(const Function& function) {
    note_needs(parts_.emplace_back(make_part(routines_, function, unit_, 0)));
    for (; !waiting_.empty(); waiting_.pop_front())
      add_function(waiting_.front().first, waiting_.front().second);
    for (const Part& part : parts_) unit_.defined[part.name] = part.writer->type();

    std::vector<analysis::PseudocodeLine> bodies;
    std::vector<std::string> declarations;
    for (const Part& part : parts_) {
      bodies.emplace_back();
      std::ranges::move(
          with_addresses(*part.routine, part.writer->write(part.name,
                                                           [this](const Node* node, const Entity& entity) {
                                                             return storage_of(node, entity);
                                                           })),
          std::back_inserter(bodies));
      declarations.push_back(fmt::format("{}{};", linkage_of(part), part.writer->signature(part.name)));
    }
    if (takes_result_address(parts_[0])) add_arm64_entry(declarations, bodies);
    const std::vector<std::string> data = storage_.definitions();
    std::vector<analysis::PseudocodeLine> lines;
    for (const std::vector<std::string>& section : {unit_.preamble(), declarations, data}) {
      if (!lines.empty() && !section.empty()) lines.emplace_back();
      for (const std::string& line : section) lines.push_back({line});
    }
    std::ranges::move(bodies, std::back_inserter(lines));
    analysis::Pseudocode code = pseudocode_of(parts_[0], std::move(lines));
    for (const Part& part : parts_) code.intrinsics += &part != &parts_[0] ? part.routine->intrinsics : 0;
    return code;
  }

 private:
  // arm64 passes the address of a large result in a register that no parameter of C can have. gcc saves it
  // with the arguments.
  void add_arm64_entry(std::vector<std::string>& declarations,
                       std::vector<analysis::PseudocodeLine>& bodies) {
    const std::string& name = parts_[0].name;
    const ir::c::FunctionType type = parts_[0].writer->type();
    std::string parameters;
    std::string arguments = "((void **)__builtin_apply_args())[1]";
    for (std::size_t index = 1; index < type.parameters.size(); ++index) {
      const std::string parameter = fmt::format("arg{}", index + 1);
      parameters += (index > 1 ? ", " : "") + unit_.types.spell(type.parameters[index], parameter);
      arguments += ", " + parameter;
    }
    const std::string head = fmt::format("{}({})", name, parameters.empty() ? "void" : parameters);
    declarations.insert(declarations.begin(),
                        {"#ifdef __aarch64__", fmt::format("#define {0} {0}_into", name), "#endif"});
    bodies.insert(bodies.end(), {{},
                                 {"#ifdef __aarch64__"},
                                 {"#undef " + name},
                                 {unit_.types.spell(type.result, head) +
                                  fmt::format(" {{ return {}_into({}); }}", name, arguments)},
                                 {"#endif"}});
  }

  // The program's own definition of an exported function wins, if it is linked in and is called alike.
  [[nodiscard]] std::string_view linkage_of(const Part& part) const {
    const Name* name = program_.names().original(part.routine->function.start);
    const bool is_replaceable = name != nullptr && name->is_linkage && !takes_result_address(part);
    return &part == &parts_[0] ? "" : is_replaceable ? "__attribute__((weak)) " : "static ";
  }

  void note_needs(const Part& part) {
    const Routine& routine = *part.routine;
    instructions_ += routine.instructions.size();
    for (const Node* node : routine.variables->nodes()) {
      if (node->op == Op::call && node->operand(0)->op == Op::address)
        waiting_.emplace_back(node->operand(0)->number(), routine.sites[node->number()].read);
    }
    for (const Node* node : part.writer->scope().globals()) {
      const Entity& entity = part.writer->scope().of(node);
      if (node->op != Op::address) continue;
      if (entity.kind == Entity::Kind::function) {
        waiting_.emplace_back(node->number(), 0);
      } else {
        storage_.need(node->number(), entity.size);
      }
    }
  }

  // One that cannot be added is only declared.
  void add_function(Address address, ir::Bits wanted) {
    const Function* function = program_.function_holding(address);
    if (function == nullptr || function->start != address || function->is_stub() ||
        refused_.contains(address))
      return;
    const auto known = std::ranges::find_if(
        parts_, [&](const Part& part) { return part.routine->function.start == address; });
    if (known != parts_.end()) {
      ir::Bits given = known->wanted;
      for (const Passed& result : known->routine->signature.results) given |= bit_of(result.place);
      if ((wanted & ~given) == 0 || known == parts_.begin()) return;
      wanted |= known->wanted;
    } else if (parts_.size() == most_functions ||
               instructions_ > parts_[0].routine->instructions.size() + most_instructions_of_others) {
      return;
    }
    try {
      Part part = make_part(routines_, *function, unit_, wanted);
      Part& place = known != parts_.end() ? *known : parts_.emplace_back();
      place = std::move(part);
      note_needs(place);
    } catch (const ir::GiveUp&) {
      refused_.insert(address);
    }
  }

  std::string storage_of(const Node* node, const Entity& entity) {
    if (node->op == Op::address && entity.kind != Entity::Kind::function)
      return storage_.address_of(node->number());
    return *unit_.external.insert(entity.name).first;
  }

  Routines& routines_;
  const Program& program_;
  ProgramView view_;
  ir::c::Unit unit_;
  Storage storage_;
  std::vector<Part> parts_;
  std::deque<std::pair<Address, ir::Bits>> waiting_;  // functions, and the registers that a caller reads
  std::set<Address> refused_;
  std::size_t instructions_ = 0;
};

}  // namespace

analysis::Pseudocode write_for_reading(Routines& routines, const Program& program, const Function& function) {
  ProgramView view(program, false);
  ir::c::Unit unit(program.image().word_size * 8, view, false);
  const Part part = make_part(routines, function, unit, 0);
  return pseudocode_of(part, with_addresses(*part.routine, part.writer->write(part.name, {})));
}

analysis::Pseudocode write_c_file(Routines& routines, const Program& program, const Function& function) {
  return CFile(routines, program).write(function);
}

}  // namespace rea::native
