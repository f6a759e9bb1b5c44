// Static libraries, as GNU, BSD and Microsoft tools write them.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ipc/shared/words.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/readers/ar_part.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t ar_header_size = 60;

using MembersByOffset = std::map<std::uint64_t, std::string>;

// The index decides which member a linker takes for a symbol. Its offsets move with every member's size, so
// it is listed as lines of a symbol and a member. These throw Damage unless the lines say all that it does.
class SymbolLines {
 public:
  explicit SymbolLines(const MembersByOffset& members) : members_(members) {}

  // A count, as many offsets, and as many names.
  std::string of_gnu(std::string_view index, bool is_wide) && {
    const std::size_t width = is_wide ? 8 : 4;
    const auto number = [&](std::uint64_t at) { return is_wide ? be64(index, at * 8) : be32(index, at * 4); };
    const std::uint64_t count = number(0);
    if (count >= index.size() / width) throw_truncated();
    std::string_view names = index.substr((count + 1) * width);
    for (std::uint64_t at = 1; at <= count; ++at) add(names, number(at));
    return finish(names);
  }

  // Pairs of a name's offset and a member's, then the names.
  std::string of_bsd(std::string_view index) && {
    const std::string_view pairs = field(index, 4, le32(index, 0));
    std::string_view names = index.substr(std::min(8 + pairs.size(), index.size()));
    const std::size_t names_size = names.size();
    for (std::size_t at = 0; at < pairs.size(); at += 8) {
      if (le32(pairs, at) != names_size - names.size()) throw Damage("its names are out of order");
      add(names, le32(pairs, at + 4));
    }
    return finish(names);
  }

 private:
  void add(std::string_view& names, std::uint64_t offset) {
    const std::size_t end = names.find('\0');
    const auto member = members_.find(offset);
    if (end == names.npos || member == members_.end()) throw Damage("a symbol is in no member");
    gather(lines_, fmt::format("{} in {}\n", names.substr(0, end), member->second));
    names.remove_prefix(end + 1);
  }

  std::string finish(std::string_view rest) {
    if (!is_zeros(rest)) throw Damage("other bytes follow its names");
    return std::move(lines_);
  }

  const MembersByOffset& members_;
  std::string lines_;
};

class LibraryListing {
 public:
  LibraryListing(Source file, const ScanLimits& limits) {
    Source rest = file.from(ar_magic.size());
    for (std::uint64_t offset = ar_magic.size(); auto part = take_ar_part(rest);
         offset = rest.start - file.start) {
      note_padding(*part, file);
      add(std::move(*part), offset);
      check_entry_count(limits, members_.size() + indexes_.size(), "the library's list of members");
    }
    if (rest.size > 0 && rest.size < ar_header_size) throw_truncated();
    for (const ArPart& index : indexes_) add_index(index);
    add_outside(members_, outside::headers, folders_ + unused_long_names());
    add_outside(members_, outside::between, std::move(padding_));
    add_outside(members_, outside::after, std::vector{rest});
  }

  std::deque<Member> members() && { return std::move(members_); }

 private:
  static constexpr std::size_t max_table_bytes = 64 << 20;

  void note_padding(const ArPart& part, Source file) {
    if (part.bytes.size % 2 == 0) return;
    const std::string byte = file.read_some(part.bytes.start - file.start + part.bytes.size, 1);
    if (byte != "\n") padding_ += byte;
  }

  void add(ArPart part, std::uint64_t offset) {
    if (part.name == "//" && long_names_.empty() && part.bytes.size <= max_table_bytes) {
      unused_names_ = long_names_ = part.bytes.read(0, part.bytes.size);
      return;
    }
    const std::string stored = full_name(part);
    if (is_one_of(stored, {"/", "//", "/SYM64/", "/<ECSYMBOLS>/"}) || stored.starts_with("__.SYMDEF")) {
      indexes_.push_back({.name = stored, .bytes = part.bytes});
      return;
    }
    // Microsoft's tools keep the path that they were given, and nothing unpacks to it.
    const std::size_t last_part = stored.find_last_of("/\\") + 1;
    const std::string& name = by_offset_[offset] = names_.of(stored.substr(last_part));
    if (last_part > 0) gather(folders_, fmt::format("{}: {}\n", name, stored));
    Member& member = members_.emplace_back(stored_member(name, part.bytes));
    if (part.mode) set_mode(member.entry, static_cast<std::uint32_t>(*part.mode));
  }

  std::string full_name(ArPart& part) {
    std::string name = part.name;
    if (const auto size = name.starts_with("#1/") ? parse_number(name.substr(3)) : std::nullopt) {
      if (*size > max_link_target_bytes) throw Damage("a member's name is over 4096 bytes long");
      name = part.bytes.read(0, *size);
      part.bytes = part.bytes.from(*size);
      return name.substr(0, name.find_last_not_of('\0') + 1);
    }
    if (name.starts_with('/')) {
      const auto start = parse_number(name.substr(1));
      if (!start) return name;
      if (*start >= long_names_.size()) throw Damage("a member's name is not in the table of names");
      name = long_names_.substr(*start, max_link_target_bytes);
      name = name.substr(0, name.find_first_of("\n\0"sv));
      unused_names_.replace(*start, name.size(), name.size(), '\n');
    }
    if (name.ends_with('/')) name.pop_back();
    return name;
  }

  std::string unused_long_names() {
    std::erase_if(unused_names_, [](char c) { return c == '\n' || c == '\0'; });
    return std::move(unused_names_);
  }

  void add_index(const ArPart& index) {
    const std::string name = names_.of("[symbol index]");
    try {
      if (index.bytes.size > max_table_bytes) throw Damage("it is too large to list");
      const std::string bytes = index.bytes.read(0, index.bytes.size);
      SymbolLines lines(by_offset_);
      add_outside(members_, name,
                  index.name.starts_with('/') ? std::move(lines).of_gnu(bytes, index.name == "/SYM64/")
                                              : std::move(lines).of_bsd(bytes));
    } catch (const Changed&) {
      throw;
    } catch (const Damage&) {
      add_outside(members_, name, std::vector{index.bytes});
    }
  }

  std::deque<Member> members_;
  UniqueNames names_;
  MembersByOffset by_offset_;
  std::vector<ArPart> indexes_;
  std::string long_names_;
  std::string unused_names_;  // the same, with a line end for each byte that has been used
  std::string folders_;
  std::string padding_;
};

}  // namespace

std::optional<ArPart> take_ar_part(Source& rest) {
  const std::string header = rest.read_some(0, ar_header_size);
  const auto text = [&](std::size_t start, std::size_t size) { return trim(field(header, start, size)); };
  const auto size = has_at(header, 58, "`\n") ? parse_number(text(48, 10)) : std::nullopt;
  if (!size) return std::nullopt;
  ArPart part{std::string(text(0, 16)), parse_number(text(40, 8), 8), rest.part(ar_header_size, *size)};
  rest = rest.from(std::min(ar_header_size + *size + *size % 2, rest.size));
  return part;
}

ContainerPtr open_ar(Source file, const ScanLimits& limits) {
  return container_of(LibraryListing(file, limits).members());
}

}  // namespace rea::artifact
