#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ipc/content.h"
#include "workers/content/comments.h"

// Signs of what code does. They decide only what is read first, never what is left out.
namespace rea::content {

// Records `values` under `topic`, within the report's bounds, unless there are none.
void observe(Report& report, Topic topic, std::vector<std::string> values);

// The members of `these` that `others` lacks.
std::vector<std::string> missing_from(const std::set<std::string>& others,
                                      const std::set<std::string>& these);

// `match`, a view into `text`, with what surrounds it on its line.
std::string in_context(std::string_view text, std::string_view match);

// By patterns, in text that has no syntax tree.
struct Subject {
  Interest interest = Interest::ordinary;
  EditKind kind{};  // the same, more exactly
};
Subject subject_of(std::string_view changed_code);
bool shows_a_capability(std::string_view code);
std::set<Topic> capabilities_in(std::string_view code);

// A place in a file that shows a capability.
struct Sighting {
  Topic topic;
  std::string_view match;  // a view into the file, which gives the line and the excerpt
  std::string function;    // the one that it lies in, if that is known
  std::string text;        // what to show, if not the file's own bytes
};

// Every such place in a file of any kind but a native program, and none in a comment.
std::vector<Sighting> find_capabilities(std::string_view path, std::string_view bytes);

// Records the capabilities that `after` shows and `before` does not.
void observe_capabilities(Report& report, CommentStyle style, std::string_view before,
                          std::string_view after);

// Views into `text`.
std::vector<std::string_view> urls_in(std::string_view text);
// Empty for what is no host of the internet, or only names a standard.
std::string host_of(std::string_view url);

// Each of these records what `added` has and the whole of `before` does not.
void observe_matches(Report& report, std::string_view added, std::string_view before);  // of those patterns
void observe_addresses(Report& report, std::string_view added, std::string_view before);
void observe_advisories(Report& report, std::string_view added, std::string_view before);

// The runs of readable characters in a binary, one a line.
std::string readable_text(std::string_view bytes);

// The runs of readable characters that two binaries do not share.
void observe_strings(Report& report, std::string_view before, std::string_view after);

}  // namespace rea::content
