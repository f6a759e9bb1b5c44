#include "workers/content/compare.h"

#include <algorithm>
#include <array>

#include "ipc/error.h"
#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "workers/content/android_files.h"
#include "workers/content/binaries.h"
#include "workers/content/build_stamps.h"
#include "workers/content/bytecode.h"
#include "workers/content/continued_urls.h"
#include "workers/content/declarations.h"
#include "workers/content/decompress.h"
#include "workers/content/hidden_text.h"
#include "workers/content/hunks.h"
#include "workers/content/keys.h"
#include "workers/content/line_endings.h"
#include "workers/content/module_code.h"
#include "workers/content/noise.h"
#include "workers/content/reach/references.h"
#include "workers/content/signals.h"
#include "workers/plist/plist.h"

namespace rea::content {
namespace {

class Comparison {
 public:
  Comparison(const Question& question, std::optional<std::string_view> before, std::string_view after)
      : question_(question), is_added_(!before), before_(before.value_or("")), after_(after) {}

  Report run(const Renames& renames) && {
    if (question_.use.role == Role::listing) {
      diff_unexcused(before_, after_, Layout::prose);
      return std::move(report_);
    }
    unwrap();
    compare_declarations(report_, question_, old_version(), after_);
    const bool declares_something_new = !report_.observations.empty();
    if (both(is_android_resource)) decode_android();

    std::vector<VersionChange> versions = question_.versions;
    versions.insert(versions.end(), report_.versions.begin(), report_.versions.end());
    const NoiseProver prover(question_.path, question_.use.role, versions, renames);
    if (report_.noise.empty() && !compare_derived_files() && !compare_by_key(prover)) compare_plainly(prover);
    if (declares_something_new || question_.is_newly_used || is_rewrapped_) report_.noise.clear();
    return std::move(report_);
  }

 private:
  [[nodiscard]] std::optional<std::string_view> old_version() const {
    return is_added_ ? std::nullopt : std::optional<std::string_view>(before_);
  }

  [[nodiscard]] bool is_run() const { return question_.use.runs != Trigger::none; }

  template <class Predicate>
  [[nodiscard]] bool both(Predicate holds) const {
    return holds(after_) && (is_added_ || holds(before_));
  }

  // Takes off compression and UTF-16, but only from both sides or neither.
  void unwrap() {
    if (both(is_compressed)) {
      std::optional<std::string> new_plain = decompress(after_);
      std::optional<std::string> old_plain = is_added_ ? std::string() : decompress(before_);
      if (!new_plain || !old_plain) {
        report_.caveats.insert(Caveat::malformed);
        return;
      }
      is_rewrapped_ = !is_added_ && !are_wrapped_alike(before_, after_, file_name(question_.path));
      // Then the difference is in the stored bytes alone.
      if (is_rewrapped_ && *old_plain == *new_plain) return;
      replace_versions(std::move(*old_plain), std::move(*new_plain));
      if (!is_added_ && before_ == after_ && !is_run()) report_.noise = {Noise::compression};
    }
    if (both([](std::string_view text) {
          return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
        })) {
      std::string old_text = decode_saved_text(std::string(before_));
      std::string new_text = decode_saved_text(std::string(after_));
      // Binary formats have byte order marks too.
      if (new_text.find('\0') == std::string::npos)
        replace_versions(std::move(old_text), std::move(new_text));
    }
  }

  // The text leaves bytes out, so nothing in it proves noise.
  void decode_android() {
    DecodedResource before = is_added_ ? DecodedResource() : comparable_android_resource(before_);
    DecodedResource after = comparable_android_resource(after_);
    if (!after.damage.empty()) report_.caveats.insert(Caveat::malformed);
    if (!before.damage.empty() || !after.damage.empty() || before.text == after.text) return;
    is_rewrapped_ = true;
    replace_versions(std::move(before.text), std::move(after.text));
  }

  void replace_versions(std::string before, std::string after) {
    before_ = unwrapped_[0] = std::move(before);
    after_ = unwrapped_[1] = std::move(after);
  }

  // Files that tools compute from others, which are compared themselves. They are inert only while the
  // package's code leaves them alone, and a map that gains a capability may be loaded in a way not seen.
  bool compare_derived_files() {
    const std::string& path = question_.path;
    if (is_run() || question_.use.read != Trigger::none) return false;
    if (path.ends_with(".map") && both(is_source_map)) {
      if (!gains_a_capability()) report_.noise = {Noise::source_map};
    } else if (both([&](std::string_view text) { return is_checksum_list(path, text); })) {
      report_.noise = {Noise::checksum};
    } else if (!is_added_ && path.ends_with("_CodeSignature/CodeResources") &&
               both([](std::string_view text) { return flatten_plist(text).has_value(); })) {
      report_.noise = {Noise::signature};
    }
    return !report_.noise.empty();
  }

  [[nodiscard]] bool gains_a_capability() const {
    return shows_a_capability(after_) &&
           !std::ranges::includes(capabilities_in(before_), capabilities_in(after_));
  }

  bool compare_by_key(const NoiseProver& prover) {
    // XML's comments can hold a script.
    const bool is_plist = looks_like_plist(after_) && language_of(question_.path, {}) == Language::unknown;
    if (!is_plist && !question_.path.ends_with(".json")) return false;
    if (const std::string excess = is_plist ? plist_excess(after_) : ""; !excess.empty())
      throw Failure(ErrorCode::execution_failure, "The property list " + excess + ".",
                    "Read it with read_artifact.");
    const auto flatten = is_plist ? flatten_plist : flatten_json;
    const std::optional<KeyedValues> new_values = flatten(after_);
    const std::optional<KeyedValues> old_values = is_added_ ? KeyedValues() : flatten(before_);
    // Many a .json file has comments; it is news only when a file stops being JSON.
    if (!new_values && (is_plist || (!is_added_ && old_values && !is_json(after_)))) {
      report_.caveats.insert(Caveat::malformed);
    }
    if (!new_values || !old_values) return false;

    const std::string old_lines = as_lines(*old_values);
    const std::string new_lines = as_lines(*new_values);
    // Whatever runs the file may act on its comments and layout.
    if (!is_added_ && !is_run() && have_same_keys(*old_values, *new_values)) {
      if (auto met = prover.prove(old_lines, new_lines)) {
        report_.noise = met->empty() ? std::set{Noise::formatting} : *met;
      }
    }
    const Added added = report_.noise.empty() ? diff(old_lines, new_lines, Layout::keys, prover)
                                              : diff_unexcused(old_lines, new_lines, Layout::keys);
    // The order of keys can matter, as in a package's exports, and only the text shows it.
    if (report_.hunk_count == 0 && report_.noise.empty()) return false;
    report_.form = is_plist ? Form::plist : Form::json;
    if (!report_.noise.empty() && !question_.is_newly_used) return true;
    observe_hidden_text(report_, new_lines, old_lines, question_.use.role);
    if (question_.is_newly_used) {
      observe_code(new_lines, {});
    } else if (is_code(question_.use.role)) {
      observe_code(added.text, old_lines);
    } else {
      observe_addresses(report_, added.text, old_lines);
    }
    return true;
  }

  static bool have_same_keys(const KeyedValues& before, const KeyedValues& after) {
    return std::equal(before.begin(), before.end(), after.begin(), after.end(),
                      [](const KeyedValue& a, const KeyedValue& b) { return a.key == b.key; });
  }

  void compare_plainly(const NoiseProver& prover) {
    if (!both([&](std::string_view bytes) { return is_text(question_, bytes); }))
      return compare_as_binary(prover);

    const Layout layout = is_prose(question_.use.role) ? Layout::prose : Layout::code;
    const bool is_excusable = !is_added_ && !question_.is_newly_used;
    const std::string_view stored_before = before_;
    const std::string_view stored_after = after_;
    const bool endings_are_inert = ignores_line_endings(question_, after_);
    const bool endings_differ = !is_added_ && differ_in_line_endings(before_, after_);
    if (endings_differ) {
      unified_ = {with_line_feeds(before_, endings_are_inert), with_line_feeds(after_, endings_are_inert)};
      before_ = unified_[0];
      after_ = unified_[1];
      report_.caveats.insert(Caveat::line_endings_ignored);
    }
    if (auto met = is_excusable ? prover.prove(before_, after_) : std::nullopt) {
      if (endings_differ && !endings_are_inert) return;
      if (endings_differ) met->insert(Noise::line_endings);
      report_.noise = std::move(*met);
      if (question_.quotes_noise || !report_.observations.empty())
        diff_unexcused(before_ == after_ ? stored_before : before_, before_ == after_ ? stored_after : after_,
                       layout);
      return;
    }
    const Added added = diff(before_, after_, layout, prover);
    observe_hidden_text(report_, after_, before_, question_.use.role);
    if (layout == Layout::prose) return observe_advisories(report_, added.text, before_);

    observe_script(added);
  }

  // What only a comment mentioned before is new as code.
  void observe_script(const Added& added) {
    const std::string_view old_text = question_.is_newly_used ? "" : before_;
    const Comments old_comments(old_text, comment_style());
    const Comments new_comments(after_, comment_style());
    const std::string old_code = old_comments.code_in(old_text);
    const std::string new_code = new_comments.code_in(after_);
    if (!old_text.empty() &&
        differ_only_in_comments_and_layout({old_text, old_code}, {after_, new_code}, comment_style())) {
      report_.caveats.insert(Caveat::same_code);
      return;
    }
    observe_capabilities(report_, comment_style(), old_text, after_);
    // Its name does not say what runs it.
    if (question_.use.is_disguised && report_.observations.empty() && comment_style() == CommentStyle::hash)
      observe_capabilities(report_, CommentStyle::javascript, old_text, after_);
    // All of them, since only one line of such a URL need be new.
    const std::string old_joined = lines_of(continued_urls(question_.path, old_text), &old_comments);
    const std::string new_joined = lines_of(continued_urls(question_.path, after_), &new_comments);
    observe_addresses(report_, (question_.is_newly_used ? new_code : added.code) + new_joined,
                      old_code + old_joined);
  }

  // A script with stray bytes in it still runs.
  void compare_as_binary(const NoiseProver& prover) {
    compare_binaries(report_, question_, prover, old_version(), after_);
    if (report_.form != Form::binary || !report_.noise.empty() || !is_code(question_.use.role)) return;
    const std::string_view old_bytes = question_.is_newly_used ? "" : before_;
    const std::size_t known = report_.observations.size();
    if (comment_style() != CommentStyle::hash)
      observe_capabilities(report_, comment_style(), old_bytes, after_);
    if (report_.observations.size() == known)
      observe_matches(report_, readable_text(after_), readable_text(old_bytes));
  }

  void observe_code(std::string_view added, std::string_view before) {
    observe_matches(report_, added, before);
    observe_addresses(report_, added, before);
  }

  [[nodiscard]] CommentStyle comment_style() const { return comment_style_of(question_.path, after_); }

  Added diff(std::string_view before, std::string_view after, Layout layout, const NoiseProver& prover) {
    return diff_text(report_, {before, after, comment_style()}, layout, &prover, question_.detail_bytes);
  }

  // A folded file keeps its hunks, so that a reader can check the folding.
  Added diff_unexcused(std::string_view before, std::string_view after, Layout layout) {
    return diff_text(report_, {before, after, comment_style()}, layout, nullptr, question_.detail_bytes);
  }

  const Question& question_;
  bool is_added_;
  bool is_rewrapped_ = false;
  std::string_view before_;
  std::string_view after_;
  std::array<std::string, 2> unwrapped_;
  std::array<std::string, 2> unified_;  // with the same line endings
  Report report_;
};

bool has_few_controls(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 64 << 10);
  // Blocks of a fixed size, and no branches, let the compiler count sixteen bytes at a time.
  constexpr std::size_t block = 128;
  const auto is_control = [](unsigned char c) {
    return (c < ' ') & ((c < '\t') | (c > '\r')) & (c != '\x1b');
  };
  std::ptrdiff_t controls = std::count_if(head.end() - head.size() % block, head.end(), is_control);
  for (const char* first = head.data(); head.data() + head.size() - first >= std::ptrdiff_t{block};
       first += block) {
    std::uint8_t in_block = 0;
    for (std::size_t at = 0; at < block; ++at) in_block += is_control(first[at]);
    controls += in_block;
  }
  return controls <= 1 + std::ssize(head) / 100;
}

}  // namespace

bool may_be_script(const Question& question, std::string_view bytes) {
  return question.use.runs >= Trigger::unasked || language_of(question.path, bytes) != Language::unknown;
}

// Control characters in a comment must not turn a script into an opaque binary.
bool is_text(const Question& question, std::string_view bytes) {
  const bool is_wide = bytes.substr(0, 2).find('\0') != bytes.npos;  // UTF-16 without its mark
  return (has_few_controls(bytes) || (!is_wide && may_be_script(question, bytes) && is_utf8(bytes))) &&
         !is_executable(bytes) && !is_bytecode(bytes) && !is_module_code(bytes);
}

Report compare(const Question& question, std::optional<std::string_view> before, std::string_view after,
               const Renames& renames) {
  return Comparison(question, before, after).run(renames);
}

}  // namespace rea::content
