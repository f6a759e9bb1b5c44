#include "workers/content/own_version.h"

#include <algorithm>
#include <cctype>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/comments.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

constexpr std::size_t lead_bytes = 160;

bool is_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

// Keeps 1.2.3 from matching within 11.2.3 or 1.2.3.4.
bool is_whole_number(std::string_view text, std::size_t at, std::size_t end) {
  return !is_digit_at(text, at - 1) && !(is_digit_at(text, at - 2) && text[at - 1] == '.') &&
         !is_digit_at(text, end) && !(is_digit_at(text, end + 1) && text[end] == '.');
}

// Three numbers or more, and neither an address nor a host name.
bool is_unmistakable(std::string_view version) {
  static const Pattern address(R"(\d{1,3}(\.\d{1,3}){3}|.*\.[a-zA-Z]{2,})");
  return std::ranges::count_if(version, [](char c) { return c == '.' || c == '-'; }) >= 2 &&
         !address.matches(version);
}

// Python and C write a package's name with underscores.
std::string comparable(std::string_view text) {
  std::string folded = ascii_lower(text);
  std::ranges::replace(folded, '_', '-');
  return folded;
}

// A field of the file itself, not of a table of dependencies. Keyed data has the whole key on the line.
bool is_top_level_field(std::string_view lead, std::string_view line) {
  static const Pattern field(
      R"((?i)(?:packages\[""\]\.|  )?(?:(?:implementation|bundle|specification|pkg|package)[-_]?|cfbundle\w*)?)"
      R"(version(?:string)?["']? *[:=] *["']?)");
  static const Pattern of_another(R"((?i)depend|require|\[\[|@|- ?name)");
  const std::size_t heading = lead.rfind("\n[");
  const std::string_view table = lead.substr(heading == lead.npos ? 0 : heading);
  // Only a gem's specification indents its own version.
  const bool is_indented = line.starts_with(' ');
  return field.matches(line) &&
         (is_indented ? lead.ends_with("\nversion: !ruby/object:Gem::Version\n" + std::string(line))
                      : line.find('=') == line.npos || !of_another.is_in(table));
}

}  // namespace

OwnVersion::OwnVersion(const VersionChange& change, std::string_view path, Role role)
    : change_(change),
      role_(role),
      has_slashed_comments_(comment_style_of(path, {}) >= CommentStyle::slashes),
      is_version_file_(is_one_of(ascii_lower(file_name(path)), {"version", "version.txt"})),
      name_(comparable(file_name(change.package))) {}

bool OwnVersion::stands_at(std::string_view text, std::size_t at, std::string_view version) const {
  if (!text.substr(at).starts_with(version) || !is_whole_number(text, at, at + version.size())) return false;
  const std::string_view lead = text.substr(0, at).substr(at - std::min(at, lead_bytes));
  const std::string_view line = lead.substr(lead.find_last_of(std::string_view("\n\0", 2)) + 1);
  static const Pattern labelled(R"((?i)(?:version\W{0,12}|\bv)$)");
  const bool is_plain = is_unmistakable(version) || labelled.is_in(line);
  if (is_prose(role_)) return is_plain || follows_own_name(line);

  static const Pattern address(R"(://[^\s"'`]*$)");
  if (address.is_in(line)) return false;
  if (follows_own_name(line) || (is_version_file_ && at == 0)) return true;
  if (role_ == Role::data) return is_top_level_field(lead, line);

  static const Pattern slashed_comment(R"((?:^\s*(?://|\* )|/\*[*!]? )(?:[^*]|\*[^/])*(?:\s|\bv)$)");
  static const Pattern hash_comment(R"(^\s*# .*(?:\s|\bv)$)");
  if (is_plain && (has_slashed_comments_ ? slashed_comment : hash_comment).is_in(line)) return true;

  // A minifier has taken the name of the constant away.
  static const Pattern minified(R"([;,{ ][\w$]{1,2}=["'`]$)");
  return is_labelled_in_code(lead, line) ||
         (is_unmistakable(version) && line.size() == lead_bytes && minified.is_in(line));
}

// "demo 1.2.3", "demo@1.2.3", "Demo v1.2.3"
bool OwnVersion::follows_own_name(std::string_view line) const {
  static const Pattern joint(R"((?:\.js)?(?:[ @/-]v?| version |[ -]- v)$)");
  std::string lead = comparable(line);
  if (name_.size() < 2 || !joint.replace_first(lead, "") || !lead.ends_with(name_)) return false;
  lead.resize(lead.size() - name_.size());
  if (lead.ends_with('/')) {
    // In another scope, the same name is another package.
    const std::string_view word = std::string_view(lead).substr(lead.find_last_of(" \"'`") + 1);
    return !word.starts_with('@') || comparable(change_.package).starts_with(word);
  }
  return lead.empty() || (std::isalnum(static_cast<unsigned char>(lead.back())) == 0 && lead.back() != '-' &&
                          lead.back() != '.');
}

// VERSION = "1.2.3", version: '1.2.3', #define DEMO_VERSION "1.2.3"
bool OwnVersion::is_labelled_in_code(std::string_view lead, std::string_view line) const {
  static const Pattern label(
      R"((?:^|[^a-z0-9$-])-{0,2}(?:([a-z][a-z0-9-]*?)-?)??version(?:-?(?:string|str))?-{0,2}(?:\$\d+)?["']?)"
      R"((?: *: *\w+)?(?: *[:=(] *| +)["'`]?v?$)");
  static const Pattern other_name(R"(\bname["']? *[:=] *["']([^"']+)["'][^{}]*$)");
  const std::string text = comparable(line);
  std::string owner;
  std::string named;
  if (line.find("--version") != line.npos || !label.is_in(text, &owner)) return false;
  if (other_name.is_in(lead, &named) && comparable(file_name(named)) != name_) return false;
  return owner == name_ ||
         is_one_of(owner, {"", "pkg", "package", "lib", "app", "sdk", "cli", "client", "current"});
}

}  // namespace rea::content
