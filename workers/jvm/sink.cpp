#include "workers/jvm/sink.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <string>

namespace rea::jvm {
namespace {

template <class Real, class Bits>
std::string real_text(Bits bits, char suffix) {
  const auto value = std::bit_cast<Real>(bits);
  return std::isnan(value) ? fmt::format("NaN({:#x})", bits) : fmt::format("{}{}", value, suffix);
}

}  // namespace

void check_depth(unsigned depth) {
  if (depth > 64) throw Damage("its constants or annotations are nested too deeply");
}

void Sink::annotation(std::string_view descriptor) {
  word("@");
  this->descriptor(descriptor);
}

void Sink::number(std::int64_t value) {
  word(std::to_string(value));
}

void Sink::constant(const Constant& constant, unsigned depth) {
  static constexpr std::array<std::string_view, 10> handles{
      "",           "getfield ",       "getstatic ",    "putfield ",
      "putstatic ", "invokevirtual ",  "invokestatic ", "invokespecial ",
      "new ",       "invokeinterface "};
  check_depth(depth);
  spend(1);
  using enum Constant::Kind;
  switch (constant.kind) {
    case none: return word("none");
    case int32: return number(static_cast<std::int32_t>(constant.bits));
    case int64: return word(fmt::format("{}L", static_cast<std::int64_t>(constant.bits)));
    case float32: return word(real_text<float>(static_cast<std::uint32_t>(constant.bits), 'f'));
    case float64: return word(real_text<double>(constant.bits, 'd'));
    case name: return this->name(constant.text);
    case string: return this->string(constant.text);
    case type: return this->type(constant.text);
    case method_type: return descriptor(constant.text);
    case method_handle: word(handles[static_cast<std::size_t>(constant.handle)]); return member(constant);
    case field:
    case method:
    case interface_method: return member(constant);
    case call_site:
    case dynamic: break;
  }
  const Bootstrap& bootstrap = source_.bootstrap_of(constant);
  this->name(constant.member.name);
  word(constant.kind == dynamic ? ": " : "");
  descriptor(constant.member.descriptor);
  word(" by ");
  this->constant(*bootstrap.method, depth + 1);
  std::string_view separator = " with ";
  for (const Constant* argument : bootstrap.arguments) {
    word(separator);
    separator = ", ";
    this->constant(*argument, depth + 1);
  }
}

}  // namespace rea::jvm
