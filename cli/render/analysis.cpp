#include "cli/render/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "ipc/analysis.h"
#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::cli {
namespace {

// A member as inert text; empty if it is null or absent.
std::string text(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? printable(found->get_ref<const std::string&>()) : "";
}

std::uint64_t count(const Json& object, const char* key) {
  return object.at(key).get<std::uint64_t>();
}

std::uint64_t address_in(const Json& object, const char* key) {
  return analysis::parse_address(text(object, key)).value_or(0);
}

std::string row(const Style& style, const std::string& address, std::string_view rest) {
  return fmt::format("  {}  {}\n", style.paint(Tone::faint, fmt::format("{:>10}", address)), rest);
}

std::string heading(const Style& style, std::string_view title) {
  return "\n" + style.paint(Tone::bold, title) + "\n";
}

std::string quoted(const Style& style, const std::string& value) {
  const std::string_view shown = utf8_prefix(value, 400);
  return style.paint(Tone::green, fmt::format("\"{}\"{}", shown, shown.size() < value.size() ? "..." : ""));
}

// The first is the provider's own, true of every answer; the rest are about this file or this answer.
std::string caveats(const Json& record, const Style& style) {
  std::string out;
  const Json& limitations = record.at("limitations");
  for (std::size_t index = 1; index < limitations.size(); ++index) {
    const std::string sentence = printable(limitations[index].get_ref<const std::string&>());
    out += style.paint(Tone::yellow, "Note: ") + wrap(sentence, 6, style.width) + "\n";
  }
  return out.empty() ? out : "\n" + out;
}

std::string page_footer(const Json& record, std::string_view noun, const Style& style) {
  const Json& page = record.at("normalized_result");
  std::string summary = counted(count(page, "total"), noun);
  if (page.at("items").size() < count(page, "total"))
    summary = fmt::format("{} of {}", page.at("items").size(), summary);
  if (!page.at("next_offset").is_null())
    summary += fmt::format("; go on with --offset {}", count(page, "next_offset"));
  return style.paint(Tone::faint, summary) + "\n" + caveats(record, style);
}

std::string symbol_name(const Json& symbol, const Style& style) {
  const std::string demangled = text(symbol, "demangled");
  const std::string version = text(symbol, "version");
  return (demangled.empty() ? text(symbol, "name") : demangled) +
         style.paint(Tone::faint, version.empty() ? "" : "@" + version);
}

// "main+0x1c", for a result of resolve_containing_procedure.
std::string place(const Json& containing, const Style& style) {
  const Json& procedure = containing.at("procedure");
  if (procedure.is_null()) return "a pointer in data";
  const std::uint64_t offset = address_in(containing, "query_address") - address_in(procedure, "address");
  return style.paint(Tone::cyan, text(procedure, "name")) +
         (offset == 0 ? "" : fmt::format("+{:#x}", offset));
}

template <class Describe>
std::string dossier_part(const Json& part, std::string_view title, const Style& style, Describe describe) {
  if (part.at("items").empty()) return "";
  std::string out = heading(style, title);
  for (const Json& item : part.at("items")) out += row(style, text(item, "address"), describe(item));
  if (!part.at("next_offset").is_null()) out += row(style, "...", "raise --limit for more");
  return out;
}

std::string focus_mark(const Style& style) {
  return style.paint(Tone::yellow, "  // <== here");
}

std::optional<std::uint64_t> dossier_focus(const Json& dossier, const char* key) {
  if (!dossier.contains("focus") || dossier.at("focus").at(key).is_null()) return std::nullopt;
  return count(dossier.at("focus"), key);
}

std::string assembly(const Json& dossier, std::uint64_t offset, const Style& style) {
  std::map<std::string, bool> starts_block;
  for (const Json& block : dossier.at("basic_blocks").at("items")) starts_block[text(block, "start")] = true;
  std::string out;
  if (offset > 0) out += row(style, "...", "start with --assembly-offset 0");
  const std::optional<std::uint64_t> focus = dossier_focus(dossier, "assembly_offset");
  for (const Json& item : dossier.at("assembly").at("items")) {
    const std::string line = printable(item.get_ref<const std::string&>());
    const std::size_t colon = std::min(line.find(": "), line.size());
    const std::string_view rest = std::string_view(line).substr(std::min(colon + 2, line.size()));
    const std::size_t note = std::min(rest.find(" ; "), rest.size());
    if (!out.empty() && starts_block[line.substr(0, colon)]) out += '\n';
    out += row(style, line.substr(0, colon),
               std::string(rest.substr(0, note)) + style.paint(Tone::faint, rest.substr(note)) +
                   (offset++ == focus ? focus_mark(style) : ""));
  }
  const Json& page = dossier.at("assembly");
  if (!page.at("next_offset").is_null())
    out += row(style, "...", fmt::format("go on with --assembly-offset {}", count(page, "next_offset")));
  return out;
}

// Marks the line at `focus`, which counts lines from the start of `source`.
std::string printable_lines(std::string_view source, std::optional<std::uint64_t> focus = std::nullopt,
                            const Style& style = {}) {
  std::string out;
  for (std::uint64_t index = 0; !source.empty(); ++index) {
    const std::string_view line = source.substr(0, source.find('\n'));
    out += printable(line) + (index == focus ? focus_mark(style) : "") + "\n";
    source.remove_prefix(std::min(line.size() + 1, source.size()));
  }
  return out;
}

std::string dossier_pseudocode(const Json& record, const Style& style) {
  const Json& dossier = record.at("normalized_result");
  const Json& page = dossier.at("pseudocode");
  const auto& code = page.at("text").get_ref<const std::string&>();
  if (code.empty()) return "";
  const std::uint64_t start = count(record.at("parameters"), "pseudocode_offset");
  const std::optional<std::uint64_t> focus = dossier_focus(dossier, "pseudocode_offset");
  std::optional<std::uint64_t> focus_line;
  if (focus >= start) {
    std::size_t position = 0;
    for (std::uint64_t at = start; at < *focus && position < code.size(); ++at)
      next_code_point(code, position);
    if (position < code.size())
      focus_line = std::ranges::count(std::string_view(code).substr(0, position), '\n');
  }
  std::string out = heading(style, page.contains("failure") ? "Assembly" : "Pseudocode");
  if (start > 0) out += row(style, "...", "start with --pseudocode-offset 0");
  out += printable_lines(code, focus_line, style);
  if (!page.at("next_offset").is_null())
    out += row(style, "...", fmt::format("go on with --pseudocode-offset {}", count(page, "next_offset")));
  return out;
}

}  // namespace

std::string render_overview(const Json& record, const Style& style) {
  const Json& overview = record.at("normalized_result");
  const Json& subject = record.at("subject");
  std::string out = fmt::format("{}  {} {}\n", style.paint(Tone::bold, text(overview, "document")),
                                text(subject, "format"), text(subject, "architecture"));
  out += style.paint(Tone::faint, "sha256 " + text(subject.at("digest"), "sha256")) + "\n\n";
  out += counted(count(overview, "procedure_count"), "procedure") + ", " +
         counted(count(overview, "string_count"), "string");
  if (overview.contains("import_count"))
    out += ", " + counted(count(overview, "import_count"), "import") + ", " +
           counted(count(overview, "export_count"), "export");
  out +=
      text(overview, "entry_point").empty() ? "\n" : "; entry point " + text(overview, "entry_point") + "\n";

  const auto add_list = [&](const char* key, std::string_view title, std::size_t at_least) {
    if (!overview.contains(key) || overview.at(key).size() < at_least) return;
    out += heading(style, title);
    for (const Json& name : overview.at(key))
      out += "  " + printable(name.get_ref<const std::string&>()) + "\n";
  };
  add_list("documents", "Slices (choose one with --document)", 2);
  add_list("libraries", "Libraries", 1);
  out += heading(style, "Segments");
  for (const Json& segment : overview.at("segments")) {
    out += row(style, text(segment, "start"),
               fmt::format("{:<14} {:>10}", text(segment, "name"),
                           human_bytes(address_in(segment, "end") - address_in(segment, "start"))));
  }
  if (overview.at("segments").size() < count(overview, "segment_count"))
    out += row(style, "...", "raise --limit for more");
  return out + caveats(record, style);
}

std::string render_imports(const Json& record, const Style& style) {
  std::map<std::string, std::string> by_library;
  for (const Json& import : record.at("normalized_result").at("items"))
    by_library[text(import, "library")] +=
        "  " + symbol_name(import, style) + (import.at("weak") == true ? " (weak)\n" : "\n");
  std::string out;
  for (const auto& [library, lines] : by_library)
    out += style.paint(Tone::bold, library.empty() ? "From any library" : library) + "\n" + lines;
  return out + page_footer(record, "import", style);
}

std::string render_exports(const Json& record, const Style& style) {
  std::string out;
  for (const Json& exported : record.at("normalized_result").at("items")) {
    const std::string forwarded = text(exported, "forwarded_to");
    out += row(style, text(exported, "address"),
               text(exported, "kind") + "  " + symbol_name(exported, style) +
                   (forwarded.empty() ? "" : " -> " + forwarded));
  }
  return out + page_footer(record, "export", style);
}

std::string render_search(const Json& record, const Style& style) {
  const bool is_strings = text(record, "operation") == "search_strings";
  std::string out;
  for (const Json& item : record.at("normalized_result").at("items"))
    out += row(style, text(item, "address"),
               is_strings ? quoted(style, text(item, "value")) : text(item, "value"));
  return out + page_footer(record, is_strings ? "matching string" : "matching procedure", style);
}

std::string render_trace(const Json& record, const Style& style) {
  const Json& trace = record.at("normalized_result");
  std::multimap<std::string, const Json*> by_target;
  for (const Json& reference : trace.at("references"))
    by_target.emplace(text(reference, "target_address"), &reference);
  const auto for_uses = [&](const std::string& target, const auto& visit) {
    for (auto [use, end] = by_target.equal_range(target); use != end; ++use) visit(*use->second);
  };
  std::string out;
  const auto add_use = [&](const Json& use, int indent) {
    out += fmt::format("{:{}}used by {} {}\n", "", indent, place(use.at("containing_procedure"), style),
                       style.paint(Tone::faint, "at " + text(use, "source_address")));
    if (!text(use, "line").empty()) out += fmt::format("{:{}}{}\n", "", indent + 2, text(use, "line"));
  };
  for (const Json& match : trace.at("matches")) {
    const bool is_string = text(match, "type") == "string";
    out += row(style, text(match, "address"),
               is_string ? quoted(style, text(match, "value")) : text(match, "value"));
    for_uses(text(match, "address"), [&](const Json& use) {
      add_use(use, 16);
      if (use.at("containing_procedure").at("procedure").is_null())
        for_uses(text(use, "source_address"), [&](const Json& further) { add_use(further, 18); });
    });
    const bool has_use = by_target.contains(text(match, "address"));
    // A snapshot may hold a trace that does not say which matches it followed.
    if (!match.value("followed", trace.at("truncated") != true)) {
      out +=
          row(style, "", style.paint(Tone::yellow, has_use ? "  not followed to the end" : "  not followed"));
    } else if (!has_use) {
      out += row(style, "", style.paint(Tone::faint, "  no reference found"));
    }
  }
  if (out.empty() && trace.contains("total") && trace.at("total") > 0) out = "There are no more matches.\n";
  if (out.empty() && trace.at("truncated") != true) out = "No string or procedure name holds that text.\n";
  for (const Json& residual : trace.at("residual_unknowns"))
    out +=
        style.paint(Tone::yellow, "Incomplete: ") + printable(residual.get_ref<const std::string&>()) + "\n";
  if (trace.contains("next_offset") && !trace.at("next_offset").is_null())
    out += fmt::format("Go on with --offset {}.\n", count(trace, "next_offset"));
  if (trace.at("truncated") == true) out += "Narrow the query, or raise --limit and --max-operations.\n";
  return out + caveats(record, style);
}

std::string render_xrefs(const Json& value, const Style& style) {
  std::string out;
  for (const Json& source : value.at("sources"))
    out += row(style, text(source, "query_address"), place(source, style));
  return out + style.paint(Tone::faint, counted(value.at("sources").size(), "reference")) + "\n" +
         caveats(value, style);
}

std::string render_function(const Json& record, const Style& style) {
  const Json& dossier = record.at("normalized_result");
  const Json& procedure = dossier.at("procedure");
  const bool is_cut = dossier.at("instruction_scan").at("truncated") == true;
  std::string out = fmt::format("{}  at {}, {}{} in {}\n", style.paint(Tone::bold, text(procedure, "name")),
                                text(procedure, "address"), is_cut ? "over " : "",
                                counted(count(dossier.at("instruction_scan"), "scanned"), "instruction"),
                                counted(count(dossier.at("basic_blocks"), "total"), "block"));
  if (procedure.contains("source")) out += fmt::format("From {}\n", text(procedure, "source"));
  const auto name = [&](const Json& item) { return style.paint(Tone::cyan, text(item, "name")); };
  out += dossier_part(dossier.at("callers"), "Called by", style, name);
  out += dossier_part(dossier.at("callees"), "Calls", style, name);
  out += dossier_part(dossier.at("referenced_strings"), "Strings", style,
                      [&](const Json& item) { return quoted(style, text(item, "value")); });
  if (is_cut)
    out += "\nStrings are from the scanned instructions only; raise --max-instructions for the rest.\n";

  out += dossier_pseudocode(record, style);
  if (record.at("parameters").at("include_assembly") == true) {
    out += heading(style, "Assembly") +
           assembly(dossier, count(record.at("parameters"), "assembly_offset"), style);
  } else if (!dossier.at("pseudocode").contains("failure")) {
    out += "\n" + style.paint(Tone::faint, "Add --include-assembly to see its instructions.") + "\n";
  }
  return out + caveats(record, style);
}

std::string render_pseudocode(const Json& record, const Style& style) {
  const Json& pseudocode = record.at("normalized_result");
  if (!pseudocode.is_string()) return "The decompiler gave nothing for this function.\n";
  const auto& code = pseudocode.get_ref<const std::string&>();
  const Json& facts = record.at("raw_result");
  std::optional<std::uint64_t> focus;
  if (facts.contains("focus_offset") && count(facts, "focus_offset") >= count(facts, "offset"))
    focus = count(facts, "focus_offset") - count(facts, "offset");
  const std::string lines = printable_lines(code, focus, style);
  if (!facts.contains("line_addresses")) return lines + caveats(record, style);
  std::string out;
  std::string_view rest = lines;
  for (const Json& addresses : facts.at("line_addresses"))
    out +=
        row(style, addresses.empty() ? "" : printable(addresses.front().get<std::string>()), take_line(rest));
  return out + caveats(record, style);
}

std::string render_c_file(const Json& record, const Style& /*style*/) {
  return printable_lines(record.at("normalized_result").get_ref<const std::string&>());
}

}  // namespace rea::cli
