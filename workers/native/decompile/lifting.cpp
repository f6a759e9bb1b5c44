// From a function's instructions to a graph: its blocks, calls and returns.

#include <fmt/core.h>

#include <algorithm>

#include "workers/native/decompile/parts.h"
#include "workers/native/decompile/routine.h"
#include "workers/native/decompile/runtime_helpers.h"
#include "workers/native/languages/languages.h"

namespace rea::native {
namespace {

using ir::Op;

constexpr std::uint32_t first_freshness_variable = 256;

class Lifting {
 public:
  Lifting(Routine& routine, Semantics& semantics, Callees& callees, unsigned depth, bool asks_all)
      : routine_(routine),
        program_(routine.program),
        convention_(routine.convention),
        semantics_(semantics),
        callees_(callees),
        depth_(depth),
        asks_all_(asks_all),
        code_(routine.code),
        builder_(routine.code),
        argument_registers_(convention_.argument_registers()),
        parts_(program_, routine.function, asks_all, routine.thread) {}

  void run() {
    routine_.tables = parts_.tables;
    start_entry();
    while (!waiting_.empty()) {
      const Path path = waiting_.back();
      waiting_.pop_back();
      lift_block(path);
    }
    if (exit_ != nullptr) fill_exit();
    builder_.finish();
    routine_.signature.returns = exit_ != nullptr;
    // Go's only such code is what starts a function again once its stack has grown.
    if (!convention_.is_go) routine_.unreached = parts_.count_missing(routine_.instructions);
  }

 private:
  struct Path {
    ir::Block* block = nullptr;
    ir::Bits fresh = 0;
    bool keeps_arguments = true;  // no call has yet wiped what the caller passed
  };

  [[nodiscard]] Variable freshness_of(std::size_t result) const {
    return {static_cast<std::uint32_t>(first_freshness_variable + result), 8};
  }
  void set_freshness(std::size_t result, Freshness freshness) {
    builder_.write(freshness_of(result), builder_.constant(8, static_cast<ir::Bits>(freshness)));
  }

  void start_entry() {
    code_.origin = routine_.function.start;
    builder_.enter(code_.add_block(routine_.function.start));
    semantics_.start(builder_);
    builder_.write(convention_.stack_pointer, code_.intern(Op::frame, convention_.word));
    for (std::size_t index = 0; index < convention_.results.size(); ++index)
      set_freshness(index, Freshness::spent);
    if (convention_.is_go && convention_.return_address_size != 0)
      builder_.write(vector_register(15), builder_.constant(128, 0));
    if (convention_.goroutine)
      builder_.write(*convention_.goroutine,
                     code_.intern(Op::symbol, 64, {}, code_.name_number("goroutine")));
    jump_to(routine_.function.start);
  }

  ir::Block* block_at(Address address) {
    ir::Block*& block = blocks_[address];
    if (block == nullptr)
      waiting_.push_back({block = code_.add_block(address), path_.fresh, path_.keeps_arguments});
    return block;
  }

  void end_block(ir::Exit exit, ir::Operands values = {}) {
    semantics_.flush(builder_);
    builder_.block()->exit = exit;
    builder_.block()->exit_origin = code_.origin;
    builder_.block()->values = std::move(values);
  }

  void jump_to(Address target) {
    end_block(ir::Exit::jump);
    connect(builder_.block(), block_at(target));
  }

  void give_back() {
    if (exit_ == nullptr) exit_ = code_.add_block(~Address{0});
    exit_->exit_origin = code_.origin;
    end_block(ir::Exit::jump);
    connect(builder_.block(), exit_);
  }

  void lift_block(const Path& path) {
    path_ = path;
    builder_.enter(path.block);
    Address address = path.block->start;
    if (parts_.is_another_function(address)) return jump_away(address, nullptr);
    while (true) {
      if (++lifted_ > Parts::most_instructions) give_up_on_length();
      const std::size_t size = lift_instruction(address);
      if (size == 0) return;
      address += size;
      if (parts_.leaders.contains(address) || blocks_.contains(address) || address == routine_.function.end)
        return jump_to(address);
    }
  }

  // Gives its size, or 0 if it ends the block.
  std::size_t lift_instruction(Address address) {
    code_.origin = address;
    const Step* step = parts_.step_at(address);
    routine_.instructions[address] = step == nullptr       ? 0
                                     : step->immediate_use ? step->immediate_use.target
                                                           : step->use.target;
    Node* stack = builder_.read(convention_.stack_pointer);
    const std::size_t nodes_before = code_.node_count();
    const std::size_t effects_before = builder_.block()->effects.size();
    builder_.traffic = {};
    const auto transfer = program_.image().is_code(address)
                              ? semantics_.lift(builder_, address, program_.image().bytes_from(address))
                              : std::nullopt;
    if (!transfer)
      throw ir::GiveUp(fmt::format("it runs into bytes at {:#x} that are no instruction", address));
    for (const Node* effect : std::span(builder_.block()->effects).subspan(effects_before))
      routine_.intrinsics += effect->op == Op::intrinsic ? 1 : 0;
    forward_pushed_address(effects_before);
    note_traffic(builder_.traffic, nodes_before, stack);

    switch (transfer->flow) {
      case Flow::next: return transfer->size;
      case Flow::call:
      case Flow::indirect_call:
        return lift_call(*transfer, step, address + transfer->size) ? transfer->size : 0;
      case Flow::jump: jump_to(transfer->target); break;
      case Flow::branch:
        if (transfer->target == address + transfer->size) return transfer->size;
        end_block(ir::Exit::branch, {transfer->value});
        for (const Address next : {transfer->target, address + transfer->size})
          connect(builder_.block(), block_at(next));
        break;
      case Flow::indirect_jump: lift_indirect_jump(address, transfer->value, step); break;
      case Flow::exit:
        routine_.signature.popped = static_cast<int>(transfer->popped);
        give_back();
        break;
      case Flow::trap: end_block(ir::Exit::stop); break;
    }
    return 0;
  }

  // 32-bit code learns its own address by `call next; pop`, and tables depend on that before the stack is
  // known.
  void forward_pushed_address(std::size_t index) {
    const std::vector<Node*>& effects = builder_.block()->effects;
    if (index == 0 || index == effects.size() || effects[index]->op != Op::load ||
        effects[index - 1]->op != Op::store)
      return;
    Node* pushed = effects[index - 1]->operand(1);
    if (pushed->op == Op::address && pushed->width == effects[index]->width &&
        effects[index]->operand(0) == effects[index - 1]->operand(0))
      effects[index]->replacement = pushed;
  }

  void note_traffic(ir::Builder::Traffic traffic, std::size_t nodes_before, Node* old_stack) {
    written_ |= traffic.written;
    path_.fresh = (path_.fresh & ~traffic.read) | traffic.written;
    const bool moves_stack = (traffic.written & bit_of(convention_.stack_pointer)) != 0;
    const bool writes_several = !ir::is_power_of_two(traffic.written & ir::mask_of(32));
    for (std::size_t index = 0; index < convention_.results.size(); ++index) {
      const Variable result = convention_.results[index];
      if ((traffic.written & bit_of(result)) == 0) {
        if ((traffic.read & bit_of(result)) != 0) set_freshness(index, Freshness::spent);
        continue;
      }
      const Node* value = builder_.read(result);
      while (value->is_extension() || value->is_truncation() || value->op == Op::concat)
        value = value->operand(0);
      // The remainder of a division, a popped word and a stepped pointer are by-products.
      const bool is_loaded_pair = value->op == Op::load && !moves_stack;
      const bool is_by_product = index > 0 && index < convention_.integer_results && writes_several &&
                                 !is_loaded_pair && !convention_.is_go;
      const bool is_copy = (value->id < nodes_before || value->is_constant() || value->op == Op::phi ||
                            value->op == Op::parameter);
      set_freshness(index, is_by_product ? Freshness::spent
                           : is_copy     ? Freshness::copied
                                         : Freshness::computed);
    }
    if (moves_stack) follow_stack(old_stack);
  }

  void follow_stack(Node* before) {
    Node* now = builder_.read(convention_.stack_pointer);
    if (now->is_by_constant(Op::bit_and)) {
      // Realigning moves it down by no more than this.
      return builder_.write(convention_.stack_pointer, builder_.add(now->operand(0), now->operand(1)));
    }
    const auto without_offset = [](Node* sum) {
      return sum->is_by_constant(Op::add) ? sum->operand(0) : sum;
    };
    Node* moved = without_offset(now);
    if (moved == without_offset(before) || moved->op != Op::sub ||
        moved->operand(0) != without_offset(before))
      return;
    const auto offset_of = [&](Node* sum) {
      return sum == without_offset(sum) ? 0 : sum->operand(1)->signed_number();
    };
    std::vector<Node*>& effects = builder_.block()->effects;
    const auto first_use =
        std::ranges::find_if(effects, [&](const Node* effect) { return effect->id > moved->id; }) -
        effects.begin();
    const bool is_made_here = moved->origin >= builder_.block()->start && moved->origin <= code_.origin;
    const bool is_unused_yet = first_use == std::ssize(effects);
    Node* size = builder_.plus(builder_.plus(moved->operand(1), offset_of(before)),
                               -static_cast<std::uint64_t>(offset_of(now)));
    Node* room = builder_.effect(Op::allocate, convention_.word, {size});
    // The new top may have been worked out in another register, which still holds it, or even stored.
    if (is_unused_yet || is_made_here) {
      moved->replacement = builder_.sub(room, builder_.constant(convention_.word, offset_of(now)));
      std::rotate(effects.begin() + first_use, effects.end() - 1, effects.end());
    }
    builder_.write(convention_.stack_pointer, room);
  }

  const Signature* signature_at(Address target) {
    const std::string_view name = linked_name(program_, target);
    const bool is_import = program_.import_behind(target) != nullptr;
    const Function* callee = is_import ? nullptr : program_.function_holding(target);
    // A program's own function may have the name of a library's, and only the library's own is known to be
    // that.
    if (callee == nullptr || callee->start != target) return callees_.declared(name, convention_);
    if (helper_signature(program_, target, convention_)) return callees_.inferred(*callee, 1);
    if (!(asks_all_ || path_.keeps_arguments) || program_.languages().messages.selector_of_stub(target))
      return nullptr;
    const Signature* signature = callees_.inferred(*callee, depth_);
    semantics_.start(builder_);  // which has been at work on other functions meanwhile
    return signature;
  }

  // A call through a descriptor, which gives a thread's own variable and keeps the other registers.
  [[nodiscard]] bool is_thread_local_lookup(Address site) const {
    const Step* step = parts_.step_at(site);
    const Section* section = step != nullptr && step->flow == Flow::indirect_call && step->use
                                 ? program_.image().section_at(step->use.target)
                                 : nullptr;
    return section != nullptr && section->name.ends_with(",__thread_vars");
  }

  // False if control does not come back.
  bool add_call(Address target, Node* pointer, bool is_jump) {
    semantics_.flush(builder_);
    const std::string_view name = linked_name(program_, target);
    if (is_instrumentation(program_, target, name)) return true;
    if (const auto number = retpoline_register(name)) pointer = builder_.read(general_register(*number, 64));
    CallSite site{.address = code_.origin,
                  .target = target,
                  .fresh = path_.fresh,
                  .is_jump = is_jump,
                  .is_stack_check = is_stack_check(program_, target, convention_.is_go)};
    if (target != 0 && !site.is_stack_check) site.callee = signature_at(program_.own_function_behind(target));
    if (is_thread_local_lookup(code_.origin))
      site.callee = callees_.declared(thread_local_lookup, convention_);
    site.selector = program_.languages().messages.selector_of_stub(target).text;

    Node* stack = builder_.read(convention_.stack_pointer);
    ir::Operands operands{pointer != nullptr ? pointer : builder_.address(convention_.word, target),
                          builder_.plus(stack, is_jump ? 0 : -convention_.return_address_size)};
    for (const Variable argument : argument_registers_) operands.push_back(builder_.read(argument));
    Node* call = builder_.effect(Op::call, 0, std::move(operands), routine_.sites.size());
    routine_.sites.push_back(site);
    routine_.interface.calls.push_back({.note = parts_.notes[code_.origin]});
    if (site.callee != nullptr) routine_.interface.calls.back().note += site.callee->note;
    if (site.is_stack_check || (site.callee != nullptr && !site.callee->returns) ||
        std::ranges::binary_search(program_.code().dead_ends, target))
      return false;

    const ir::Bits clobbered = site.callee != nullptr ? site.callee->clobbered : ~ir::Bits{0};
    for (const Variable scratch : convention_.scratch) {
      if ((clobbered & bit_of(scratch)) != 0) builder_.write(scratch, builder_.undefined(scratch.width));
    }
    for (std::size_t index = 0; index < convention_.results.size(); ++index) {
      const Variable result = convention_.results[index];
      if ((clobbered & bit_of(result)) == 0) continue;
      builder_.write(result, builder_.result(call, static_cast<unsigned>(index), result.width));
      set_freshness(index, Freshness::spent);
    }
    if (site.callee != nullptr && site.callee->moved_result)
      builder_.write(*site.callee->moved_result, builder_.result(call, 0, convention_.word));
    const int popped = site.callee != nullptr ? site.callee->popped : 0;
    if (is_jump) routine_.signature.popped = popped;
    builder_.write(convention_.stack_pointer, builder_.plus(stack, popped));
    written_ |= clobbered;
    path_.fresh = 0;
    path_.keeps_arguments &= clobbered != ~ir::Bits{0};
    return true;
  }

  bool lift_call(const Transfer& transfer, const Step* step, Address next) {
    if (step != nullptr && step->effect == Effect::anchor && step->data != no_register) {
      builder_.write(general_register(step->data, convention_.word),
                     builder_.address(convention_.word, next));
      written_ |= bit_of(general_register(step->data, convention_.word));
      return true;
    }
    const Address target = transfer.flow == Flow::call ? transfer.target : slot_used_by(step);
    if (convention_.is_go && is_in_duffs_device(program_, target)) return lift_in_place(target);
    // A name alone must not hide the code that follows.
    const bool panics = is_go_panic(linked_name(program_, target)) && parts_.needs_no_fall_through(next);
    if (add_call(target, transfer.value, false) && !panics &&
        !parts_.last_instructions.contains(code_.origin))
      return true;
    end_block(ir::Exit::stop);
    return false;
  }

  // Straight code up to a return, as if it stood where its call does.
  bool lift_in_place(Address address) {
    // The caller has made a frame for it below the stack pointer, which only tracebacks read.
    Node* stack = builder_.read(convention_.stack_pointer);
    std::erase_if(builder_.block()->effects, [&](const Node* effect) {
      const Node* offset = effect->op == Op::store ? builder_.sub(effect->operand(0), stack) : nullptr;
      return offset != nullptr && offset->is_constant() && offset->signed_number() < 0;
    });
    builder_.traffic = {};
    while (++lifted_ <= Parts::most_instructions) {
      const auto transfer = semantics_.lift(builder_, address, program_.image().bytes_from(address));
      if (!transfer || (transfer->flow != Flow::next && transfer->flow != Flow::exit))
        throw ir::GiveUp("it calls into the middle of another function");
      if (transfer->flow == Flow::exit) break;
      address += transfer->size;
    }
    if (lifted_ > Parts::most_instructions) give_up_on_length();
    const ir::Bits used = builder_.traffic.read | builder_.traffic.written;
    written_ |= builder_.traffic.written;
    path_.fresh &= ~used;
    for (std::size_t index = 0; index < convention_.results.size(); ++index) {
      if ((used & bit_of(convention_.results[index])) != 0) set_freshness(index, Freshness::spent);
    }
    return true;
  }

  [[nodiscard]] Address slot_used_by(const Step* step) const {
    const bool is_slot = step != nullptr && step->use && !step->is_indexed &&
                         (program_.import_behind(step->use.target) != nullptr ||
                          program_.own_function_behind(step->use.target) != step->use.target);
    return is_slot ? step->use.target : 0;
  }

  void jump_away(Address target, Node* pointer) {
    if (linked_name(program_, target) == "__x86_return_thunk" || add_call(target, pointer, true))
      return give_back();
    end_block(ir::Exit::stop);
  }

  void lift_indirect_jump(Address address, Node* pointer, const Step* step) {
    const auto table = routine_.tables.find(address);
    if (table == routine_.tables.end()) return jump_away(slot_used_by(step), pointer);
    end_block(ir::Exit::dispatch, {pointer});
    ir::Block* block = builder_.block();
    std::map<Address, std::uint32_t> successors;
    for (const Address target : table->second.targets) {
      const auto [known, is_new] = successors.try_emplace(target, block->successors.size());
      if (is_new) connect(block, block_at(target));
      block->cases.push_back({std::ssize(block->cases), known->second});
    }
  }

  void fill_exit() {
    builder_.enter(exit_);
    exit_->exit = ir::Exit::give_back;
    for (std::size_t index = 0; index < convention_.results.size(); ++index) {
      exit_->values.push_back(builder_.read(convention_.results[index]));
      exit_->values.push_back(builder_.read(freshness_of(index)));
    }
    routine_.signature.clobbered = written_;
    if (written_ == ~ir::Bits{0}) return;
    for (const Variable scratch : convention_.scratch) {
      if ((written_ & bit_of(scratch)) != 0 && scratch.width == convention_.word)
        exit_->values.push_back(builder_.read(routine_.watched.emplace_back(scratch)));
    }
  }

  Routine& routine_;
  const Program& program_;
  const CallingConvention& convention_;
  Semantics& semantics_;
  Callees& callees_;
  unsigned depth_;
  bool asks_all_;
  ir::Function& code_;
  ir::Builder builder_;
  std::vector<Variable> argument_registers_;

  Parts parts_;
  std::map<Address, ir::Block*> blocks_;
  std::vector<Path> waiting_;
  Path path_;
  ir::Block* exit_ = nullptr;
  ir::Bits written_ = 0;
  std::size_t lifted_ = 0;
};

}  // namespace

std::string_view linked_name(const Program& program, Address target) {
  const analysis::Import* import = program.import_behind(target);
  const Name* own = import == nullptr ? program.names().original(target) : nullptr;
  const std::string_view name = import != nullptr ? program.import_name(*import)
                                : own != nullptr  ? own->linked
                                                  : "";
  return program.image().format == Format::macho && name.starts_with('_') ? name.substr(1) : name;
}

void lift(Routine& routine, Semantics& semantics, Callees& callees, unsigned depth, bool asks_all) {
  Lifting(routine, semantics, callees, depth, asks_all).run();
}

}  // namespace rea::native
