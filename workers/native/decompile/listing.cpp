#include "workers/native/decompile/listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "workers/native/decompile/program_view.h"

namespace rea::native {
namespace {

// Instructions that only prepare a value belong to the line that next uses what they refer to, or else to the
// line of the next instruction that has one.
std::vector<std::vector<Address>> share_out(const Routine& routine, const std::vector<ir::c::Line>& lines) {
  std::multimap<Address, std::size_t> by_origin;
  std::map<Address, std::map<Address, std::size_t>> by_mention;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    for (const Address origin : lines[index].origins) by_origin.emplace(origin, index);
    for (const Address place : lines[index].mentions)
      by_mention[place].emplace(lines[index].origins.empty() ? 0 : std::ranges::max(lines[index].origins),
                                index);
  }
  std::vector<std::vector<Address>> addresses(lines.size());
  const auto nearest = [](const auto& candidates, Address address) {
    const auto next = candidates.lower_bound(address);
    return (next != candidates.end() ? next : std::prev(next))->second;
  };
  for (const auto& [address, used] : routine.instructions) {
    const auto mentioned = by_mention.find(used);
    addresses[mentioned != by_mention.end() ? nearest(mentioned->second, address)
              : by_origin.empty()           ? 0
                                            : nearest(by_origin, address)]
        .push_back(address);
  }
  return addresses;
}

}  // namespace

std::vector<analysis::PseudocodeLine> with_addresses(const Routine& routine, std::vector<ir::c::Line> lines) {
  const auto& comments = routine.program.notes(analysis::AnnotationKind::comment);
  const auto& inline_comments = routine.program.notes(analysis::AnnotationKind::inline_comment);
  std::vector<std::vector<Address>> addresses = share_out(routine, lines);
  std::vector<analysis::PseudocodeLine> listing;
  const auto add_comment = [&](Address address, std::size_t indent) {
    const auto comment = comments.find(address);
    for (std::string_view rest = comment != comments.end() ? std::string_view(comment->second) : "";
         !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      listing.push_back({std::string(indent, ' ') + "// " + comment_text(line)});
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    }
  };
  add_comment(routine.function.start, 0);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    std::string& text = lines[index].text;
    for (const std::string& note : lines[index].notes) text += "  // " + comment_text(note);
    for (const Address address : addresses[index]) {
      if (address != routine.function.start) add_comment(address, text.find_first_not_of(' '));
      if (const auto comment = inline_comments.find(address); comment != inline_comments.end())
        text += "  // " + comment_text(comment->second);
    }
    listing.push_back({std::move(text), std::move(addresses[index])});
  }
  if (routine.unreached > 0)
    listing.push_back(
        {fmt::format("// {} instructions are not shown: no known path reaches them, but an exception may.",
                     routine.unreached)});
  return listing;
}

}  // namespace rea::native
