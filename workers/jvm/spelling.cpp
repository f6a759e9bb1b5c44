#include "workers/jvm/spelling.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/digest.h"
#include "workers/jvm/names.h"

namespace rea::jvm {
namespace {

constexpr std::size_t longest_quoted = 400;

// Two that differ beyond what is quoted must still read differently.
std::string size_and_digest(std::string_view bytes) {
  return fmt::format("({} bytes, SHA-256 {})", bytes.size(), sha256(bytes).hex().substr(0, 12));
}

}  // namespace

void Spelling::name(std::string_view name) {
  spend(std::min(name.size(), longest_quoted) / 16);
  text += member_name(name);
}

void Spelling::string(std::string_view value) {
  spend(value.size() / 16);
  text += string_literal(value.substr(0, longest_quoted));
  if (value.size() > longest_quoted) text += "... " + size_and_digest(value);
}

void Spelling::type(std::string_view name) {
  text += class_name(name);
}

void Spelling::descriptor(std::string_view descriptor) {
  spend(descriptor.size() / 16);
  if (descriptor.starts_with('(')) {
    text += parameter_list(descriptor) + ": " + type_name(prototype_of(descriptor).result);
  } else {
    text += type_name(descriptor);
  }
}

void Spelling::member(const Constant& member) {
  if (!member.member.owner.empty()) text += class_name(member.member.owner) + '.';
  name(member.member.name);
  if (!member.member.descriptor.starts_with('(')) text += ": ";
  descriptor(member.member.descriptor);
}

void Spelling::bytes(std::string_view opaque) {
  constexpr std::size_t most_shown = 32;
  spend(opaque.size() / 64);
  text += to_hex(opaque.substr(0, most_shown));
  if (opaque.size() > most_shown) text += "... " + size_and_digest(opaque);
}

void Fingerprint::add(char kind, std::string_view piece) {
  spend(piece.size() / 64);
  const bool is_long = piece.size() > 255;
  shape += {kind, static_cast<char>(is_long), static_cast<char>(piece.size())};
  shape += is_long ? sha256(piece).hex() : std::string(piece);
}

void Fingerprint::mention(std::string key) {
  spend(key.size() / 16);
  const auto [place, is_new] = places_.try_emplace(key, static_cast<std::uint32_t>(mentions.size()));
  shape += '*' + std::to_string(place->second) + ' ';
  if (is_new) mentions.push_back(std::move(key));
}

// Code that loads a numbered class by its name gets another once the numbers have moved.
void Fingerprint::string(std::string_view value) {
  add('s', value);
  if (value.size() > longest_quoted || value.find('$') == value.npos) return;
  std::string name(value);
  std::ranges::replace(name, '.', '/');
  mention(std::move(name));
}

void Fingerprint::type(std::string_view name) {
  if (name.starts_with('[')) return descriptor(name);
  add('t', "");
  mention(std::string(name));
}

void Fingerprint::descriptor(std::string_view descriptor) {
  while (true) {
    const std::size_t start = descriptor.find('L');
    const std::size_t end = descriptor.find_first_of(";<", start);
    if (end == descriptor.npos) return add('d', descriptor);
    add('d', descriptor.substr(0, start));
    mention(std::string(descriptor.substr(start + 1, end - start - 1)));
    descriptor.remove_prefix(end);
  }
}

void Fingerprint::member(const Constant& member) {
  MemberRef reference = member.member;
  add(static_cast<char>(member.kind), "");
  type(reference.owner);
  descriptor(reference.descriptor);
  const Hierarchy::Resolution resolution = hierarchy_.resolve(reference);
  reference.owner = resolution.owner;
  mention(resolution.definition != nullptr ? key_of(reference) : key_of({.name = reference.name}));
}

// The length keeps a name with a dot or a colon in it from passing for another.
std::string key_of(const MemberRef& member) {
  return fmt::format(
      "{}.{}:{}{}", member.owner, member.name, member.descriptor,
      member.name.find_first_of(".:") == member.name.npos ? "" : fmt::format(" {}", member.name.size()));
}

}  // namespace rea::jvm
