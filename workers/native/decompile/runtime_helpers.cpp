#include "workers/native/decompile/runtime_helpers.h"

#include <algorithm>
#include <array>

#include "ipc/shared/words.h"
#include "workers/native/decompile/routine.h"

namespace rea::native {
namespace {

using namespace std::string_view_literals;

// `?` stands for any byte.
bool has_code(std::string_view code, std::string_view pattern) {
  return std::ranges::equal(pattern, code.substr(0, pattern.size()),
                            [](char wanted, char found) { return wanted == '?' || wanted == found; });
}

// They are linked into each program without a name, so only their code tells them.
std::optional<Signature> guard_signature(const Image& image, Address target, unsigned word) {
  constexpr std::string_view note = "checks the stack guard";
  const std::string_view code = image.bytes_from(target);
  if (image.machine == Machine::arm64) {
    const ir::Bits scratch = bit_of(general_register(16, 64)) | bit_of(general_register(17, 64));
    // sub sp, sp, #16; adrp; ldr; sub x17, sp, x17; str x17, [sp, #8]; ret
    if (has_code(code, "\xff\x43\x00\xd1????????\xf1\x63\x31\xcb\xf1\x07\x00\xf9\xc0\x03\x5f\xd6"sv))
      return Signature{.clobbered = scratch, .popped = -16, .note = "pushes the stack guard"};
    // adrp; ldr x16, [sp, #8]; ldr; sub x16, sp, x16; cmp x16, x17
    if (has_code(code, "????\xf0\x07\x40\xf9????\xf0\x63\x30\xcb\x1f\x02\x11\xeb"sv))
      return Signature{.clobbered = scratch, .popped = 16, .note = note};
    return std::nullopt;
  }
  // cmp rcx, [guard]; jne; then rol rcx, 16 or ret. Older ones have a bnd prefix.
  constexpr std::array checks{"\x48\x3b\x0d????\x75?\x48\xc1\xc1\x10"sv,
                              "\x48\x3b\x0d????\xf2\x75?\x48\xc1\xc1\x10"sv, "\x3b\x0d????\x75\x01\xc3"sv,
                              "\x3b\x0d????\x75\x02\xf3\xc3"sv, "\x3b\x0d????\xf2\x75\x02\xf2\xc3"sv};
  if (std::ranges::none_of(checks, [&](std::string_view check) { return has_code(code, check); }))
    return std::nullopt;
  const Variable copy = general_register(1, word);
  return Signature{
      .parameters = {{copy, {ir::Slot::Kind::bits, word}}}, .clobbered = bit_of(copy), .note = note};
}

// Until Go 1.20 the barrier stores a pointer itself. Since, it gives room in which to record pointers.
std::optional<Signature> barrier_signature(std::string_view variant, Machine machine) {
  const bool is_arm = machine == Machine::arm64;
  const ir::Slot pointer{ir::Slot::Kind::pointer, 64};
  if (variant.size() == 1) {
    const Variable room = general_register(is_arm ? 25 : 11, 64);
    return Signature{.results = {{general_register(0, 64), pointer}}, .clobbered = 0, .moved_result = room};
  }
  // By the register that holds the value.
  constexpr std::array<std::string_view, 10> variants{"", "CX", "DX", "BX", "-", "-", "SI", "-", "R8", "R9"};
  const auto* found = std::ranges::find(variants, variant);
  if (found == variants.end() || variant == "-") return std::nullopt;
  const auto value = static_cast<unsigned>(is_arm ? 3 : found - variants.begin());
  return Signature{.parameters = {{general_register(is_arm ? 2 : 7, 64), pointer},
                                  {general_register(value, 64), {ir::Slot::Kind::bits, 64}}},
                   .clobbered = 0};
}

// As the kernel's own __fentry__ does, until tracing is switched on.
bool only_returns(const Program& program, Address start) {
  const Image& image = program.image();
  const std::string_view code = image.bytes_from(start).substr(0, 64);
  const std::size_t at =
      code.find_first_not_of('\x90', code.starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0);  // nop, endbr64
  if (image.machine != Machine::x86_64 || at == code.npos) return false;
  const Address jump_target = start + at + 5 + sign_extend(read_number(code, at + 1, 4).value_or(0), 32);
  return code[at] == '\xc3' ||
         (code[at] == '\xe9' && linked_name(program, jump_target) == "__x86_return_thunk");
}

}  // namespace

std::optional<Signature> helper_signature(const Program& program, Address target,
                                          const CallingConvention& convention) {
  constexpr std::string_view barrier = "runtime.gcWriteBarrier";
  const Image& image = program.image();
  const GoFunction* go = image.go_function_at(target);
  if (go == nullptr)
    return image.format == Format::pe ? guard_signature(image, target, convention.word) : std::nullopt;
  return go->name.starts_with(barrier) && convention.is_go && convention.word == 64
             ? barrier_signature(go->name.substr(barrier.size()), image.machine)
             : std::nullopt;
}

bool is_instrumentation(const Program& program, Address target, std::string_view name) {
  return is_one_of(name, {"__fentry__", "mcount", "_mcount", "__security_check_cookie", "__chkstk",
                          "___chkstk_ms", "___chkstk_darwin", "__rust_probestack"}) &&
         (program.import_behind(target) != nullptr || only_returns(program, target));
}

bool is_stack_check(const Program& program, Address target, bool is_go) {
  const std::string_view name = linked_name(program, target);
  if (is_go) return name.starts_with("runtime.morestack");
  return name.starts_with("__stack_chk_fail") &&
         (program.import_behind(target) != nullptr ||
          std::ranges::binary_search(program.code().dead_ends, target));
}

std::optional<unsigned> retpoline_register(std::string_view name) {
  constexpr std::string_view prefix = "__x86_indirect_thunk_";
  constexpr std::array<std::string_view, 16> names = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                                      "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
  const auto* found =
      name.starts_with(prefix) ? std::ranges::find(names, name.substr(prefix.size())) : names.end();
  return found != names.end() ? std::optional<unsigned>(found - names.begin()) : std::nullopt;
}

bool is_go_panic(std::string_view name) {
  constexpr std::array families{"runtime.gopanic"sv,     "runtime.goPanic"sv,     "runtime.panicIndex"sv,
                                "runtime.panicSlice"sv,  "runtime.panicBounds"sv, "runtime.panicdottype"sv,
                                "runtime.panicdivide"sv, "runtime.panicshift"sv,  "runtime.panicwrap"sv,
                                "runtime.panicunsafe"sv, "runtime.panicmem"sv,    "runtime.panicmakeslice"sv};
  return name == "runtime.throw" || name == "runtime.fatal" ||
         std::ranges::any_of(families, [&](std::string_view family) { return name.starts_with(family); });
}

bool is_in_duffs_device(const Program& program, Address target) {
  const Function* holder = program.function_holding(target);
  const GoFunction* go = holder != nullptr ? program.image().go_function_at(holder->start) : nullptr;
  return go != nullptr && (go->name == "runtime.duffzero" || go->name == "runtime.duffcopy");
}

}  // namespace rea::native
