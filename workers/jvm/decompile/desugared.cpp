#include "workers/jvm/decompile/desugared.h"

#include "workers/streams/bytes.h"

namespace rea::jvm {
namespace {

bool is_boxing(const MemberRef& callee) {
  return callee.owner.starts_with("java/lang/") && callee.owner != "java/lang/String" &&
         (callee.name == "valueOf" || callee.name.ends_with("Value"));
}

// What it calls, if it only passes its arguments on to one method.
std::optional<MemberRef> sole_callee(MethodIr& method, const JavaProgram::FoundMethod& found,
                                     const Method& own) {
  if (own.code_offset == 0) return std::nullopt;
  method.function.spend(std::size_t{64} * own.code_size);
  std::optional<MemberRef> callee;
  for (const Instruction& each : found.source->code(found.owner, own, DebugNames::skip).instructions) {
    if (each.flow == Flow::branch || each.flow == Flow::dispatch || each.use == Use::write)
      return std::nullopt;
    if (each.use < Use::call || each.constant == nullptr || is_boxing(each.constant->member)) continue;
    if (callee) return std::nullopt;
    callee = each.constant->member;
  }
  return callee;
}

std::optional<JavaProgram::FoundMethod> definition_in_dex(const MethodIr& method, const MemberRef& member) {
  const auto* definition = method.program.hierarchy().resolve(member).definition;
  if (definition == nullptr || !method.is_dalvik() || !member.descriptor.starts_with('('))
    return std::nullopt;
  return method.program.method_at(definition->address);
}

}  // namespace

std::optional<MemberRef> lambda_made_by(MethodIr& method, const MemberRef& constructor) try {
  if (constructor.owner.find("Lambda") == constructor.owner.npos) return std::nullopt;
  const auto made = definition_in_dex(method, constructor);
  if (!made || (made->owner.access & access::is_synthetic) == 0 || made->owner.methods.size() != 2)
    return std::nullopt;
  const auto callee = sole_callee(method, *made, made->owner.methods.back());
  if (!callee || !callee->name.starts_with("$r8$lambda$")) return callee;
  // That one only gives access to a private method.
  const auto accessor = definition_in_dex(method, *callee);
  return accessor ? sole_callee(method, *accessor, accessor->method).value_or(*callee) : callee;
} catch (const Damage&) {
  return std::nullopt;
}

}  // namespace rea::jvm
