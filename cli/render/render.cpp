#include "cli/render/render.h"

#include <algorithm>
#include <array>

#include "cli/render/analysis.h"
#include "cli/render/capture.h"
#include "cli/render/components/cyclonedx.h"
#include "cli/render/conclusions.h"
#include "cli/render/diff/renderers.h"
#include "cli/render/installation.h"
#include "cli/render/inventory.h"
#include "cli/render/packages.h"
#include "cli/render/policy.h"
#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "workers/session/json/json_view.h"

namespace rea::cli {
namespace {

struct Rendering {
  std::string_view command;
  std::string_view format;  // "text", or a new value of --format
  Renderer renderer;
};

// Commands that present their results in their own way.
// clang-format off
const std::vector<Rendering> renderings{
    {"diff", "text", render_diff_text},
    {"diff", "markdown", render_diff_markdown},
    {"diff", "html", render_diff_html},
    {"diff", "sarif", render_sarif},
    {"review", "text", render_diff_text},
    {"review", "markdown", render_diff_markdown},
    {"review", "html", render_diff_html},
    {"review", "sarif", render_sarif},
    {"review", "cyclonedx", render_cyclonedx},
    {"build-call-path", "text", render_call_paths},
    {"compare", "text", render_bundle_comparison},
    {"compare-functions", "text", render_function_comparison},
    {"correlate-static-and-runtime", "text", render_correlations},
    {"find-changed-behavior", "text", render_changed_behavior},
    {"verify-reconstruction", "text", render_verification},
    {"extract-artifact", "text", render_extraction},
    {"grep", "text", render_matches},
    {"read-artifact", "text", render_excerpt},
    {"analyze", "text", render_overview},
    {"imports", "text", render_imports},
    {"exports", "text", render_exports},
    {"search", "text", render_search},
    {"trace", "text", render_trace},
    {"xrefs", "text", render_xrefs},
    {"function", "text", render_function},
    {"decompile", "text", render_pseudocode},
    {"decompile", "c", render_c_file},
    {"policy", "text", render_policy},
    {"inventory-artifact", "text", render_inventory},
    {"investigate-versions", "text", render_version_run},
    {"doctor", "text", render_doctor},
    {"setup", "text", render_setup},
    {"uninstall", "text", render_uninstall},
    {"capabilities", "text", render_capabilities},
    {"providers", "text", render_providers},
    {"capture-process", "text", render_capture},
    {"capture-process", "asciicast", render_asciicast},
    {"show-capture", "text", render_capture},
    {"show-capture", "asciicast", render_asciicast},
    {"compare-process-captures", "text", render_capture_comparison},
};
// clang-format on

std::string json_lines(const CanonicalJson& value) {
  if (!value.text().starts_with('[')) return value.text() + "\n";
  std::string lines;
  for (const JsonView& item : JsonView(value).elements()) lines.append(item.text()).push_back('\n');
  return lines;
}

}  // namespace

std::string Style::paint(Tone tone, std::string_view text) const {
  constexpr std::array<std::string_view, 6> codes{"\x1b[1m",  "\x1b[2m",  "\x1b[31m",
                                                  "\x1b[32m", "\x1b[33m", "\x1b[36m"};
  if (!colour || text.empty()) return std::string(text);
  return std::string(codes.at(static_cast<std::size_t>(tone))).append(text).append("\x1b[0m");
}

std::vector<std::string> formats_of(std::string_view command) {
  std::vector<std::string> formats{"text", "json", "jsonl"};
  for (const Rendering& rendering : renderings) {
    if (rendering.command == command && rendering.format != "text") formats.emplace_back(rendering.format);
  }
  return formats;
}

std::string render(std::string_view command, std::string_view format, const CanonicalJson& value,
                   const Style& style) {
  if (format == "json") return pretty_json(value.text()) + "\n";
  if (format == "jsonl") return json_lines(value);
  for (const Rendering& rendering : renderings) {
    if (rendering.command == command && rendering.format == format)
      return rendering.renderer(value.parse(), style);
  }
  return render_outline(value.parse(), style);
}

std::string wrap(std::string_view text, std::size_t indent, std::size_t width) {
  std::string out;
  std::size_t column = indent;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    const std::size_t length = utf16_length(word);
    if (column > indent && column + 1 + length > width) {
      out.append("\n").append(indent, ' ');
      column = indent;
    } else if (column > indent) {
      out += ' ';
      ++column;
    }
    out += word;
    column += length;
  }
  return out;
}

}  // namespace rea::cli
