#include "workers/session/capture/capture_summary.h"

#include <fmt/core.h>

#include "ipc/shared/words.h"
#include "workers/session/catalog/summary.h"

namespace rea::capture {
namespace {

// One line for each item of a list that may be null, unless `describe` gives none.
template <class Describe>
std::vector<std::string> described(const JsonView& list, Describe describe) {
  std::vector<std::string> lines;
  if (!list.is_array()) return lines;
  for (const JsonView& item : list.elements()) {
    if (std::string line = describe(item); !line.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

std::string attempt_line(const JsonView& attempt) {
  return fmt::format("{} {}: {}", attempt.at("operation").string(), attempt.at("target").string(),
                     attempt.at("result").string());
}

}  // namespace

std::vector<std::string> last_screen_lines(const JsonView& record, std::size_t count) {
  JsonView last;
  for (const JsonView& screen : record.at("rendered_frames").elements()) last = screen;
  std::vector<std::string> lines =
      described(last["lines"], [](const JsonView& line) { return std::string(trim(line.string())); });
  if (lines.size() > count) lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(count));
  return lines;
}

CanonicalJson summarize_capture(const JsonView& record) {
  constexpr std::size_t lines_shown = 40;
  const auto member = [](const char* key) {
    return [key](const JsonView& item) { return item.at(key).string(); };
  };
  JsonWriter out;
  out.begin_object();
  for (const char* key :
       {"exit", "settlement", "truncated", "residual_unknowns", "sandbox", "printed_secrets"})
    out.field(key, record[key]);
  out.field("last_lines", last_screen_lines(record, lines_shown));
  out.field("commands", described(record["process_samples"], member("command")));
  out.field("attempts", described(record["attempts"], attempt_line));
  out.field("file_accesses", described(record["file_accesses"], attempt_line));
  out.field("private_files", described(record["private_files"], member("path")));
  out.field("changed_files", described(record["filesystem_effects"], [](const JsonView& effect) {
              const std::string status = effect.at("status").string();
              return status == "unchanged" ? "" : status + " " + effect.at("path").string();
            }));
  for (const char* key : {"protocol_events", "shim_events"}) out.field(key, record[key]);
  return abridge_result(out.end_object().finish());
}

}  // namespace rea::capture
