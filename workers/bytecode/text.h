#pragma once

// One text serves the reader and the comparison, so different things must never be spelled alike. A mention
// is a marked part of it: the reader sees one thing there, and the comparison a key. Whatever comes from a
// file enters through name(), literal() or opaque(), which leave no mark in it.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rea::bytecode {

// If `key` is that of a procedure or a declaration, the mention follows it when it is renamed or renumbered.
std::string mention(std::string_view key, std::string_view shown);
// As the reader sees it.
std::string plain(std::string_view text);
// As it is compared. The keys are appended to `keys`, each once.
std::string without_mentions(std::string_view text, std::vector<std::string>& keys);

// In double quotes. A long one is abridged.
std::string literal(std::string_view bytes);
// In single quotes, unless it is one word.
std::string name(std::string_view bytes);
// "12 bytes, SHA-256 0123456789ab"
std::string opaque(std::string_view bytes);
// A long text becomes its beginning and its digest.
std::string abridged(std::string text);

// They tell one NaN from another.
std::string float32(std::uint32_t bits);
std::string float64(std::uint64_t bits);

// For the tables of opcodes.
std::vector<std::string_view> split(std::string_view text, char separator = ' ');

}  // namespace rea::bytecode
