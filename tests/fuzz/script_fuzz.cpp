// All that is done with the tree of a script. An input is a path, the script, and after 0x1e its source map.

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>

#include "tests/fuzz/input_parts.h"
#include "workers/content/capabilities/electron.h"
#include "workers/content/minified.h"
#include "workers/content/reach/references.h"
#include "workers/content/signals.h"
#include "workers/javascript/script_program.h"

namespace {

void browse(std::string_view script, std::string_view map) {
  const std::array<rea::engine::File, 2> files{{{"a.js", script, 0}, {"a.js.map", map, script.size() + 1}}};
  const auto program = rea::javascript::open_program(files);
  std::size_t left = 20;
  for (const rea::engine::Symbol& symbol : program->index.symbols) {
    if (symbol.kind != rea::engine::Symbol::Kind::procedure || left == 0) continue;
    --left;
    assert(program->pseudocode(symbol.address));
    assert(std::ranges::is_sorted(program->body(symbol.address).lines, {}, &rea::analysis::Item::address));
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea::content;
  rea::InputParts input(data, size);
  const std::string path(input.take());
  const std::string script(input.take());
  const Language language = language_of(path, script);
  for (const Sighting& sighting : find_capabilities(path, script))
    assert(sighting.match.data() >= script.data() && sighting.match.end() <= std::string_view(script).end());
  for (const Scrutiny scrutiny : {Scrutiny::routine, Scrutiny::thorough})
    find_references(script, language, path, scrutiny);
  if (language != Language::javascript) return 0;

  Report report;
  compare_electron_scripts(report, path, std::nullopt, script);
  AlignedScripts aligned;
  if (align_scripts(aligned, script, script)) assert(aligned.script.edits.empty() && !aligned.has_renames);
  browse(script, input.rest);
  return 0;
}
