#include "workers/javascript/script_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/javascript/linker.h"
#include "workers/javascript/reading.h"
#include "workers/scripts/literals.h"

namespace rea::javascript {
namespace {

constexpr std::size_t most_parser_memory = std::size_t{3} << 29;
// Trees are kept between questions for this much script, beyond the length of the longest.
constexpr std::size_t spare_kept_bytes = 2 << 20;
constexpr std::size_t most_kept_trees = 32;

std::size_t line_at(std::string_view text, std::size_t offset) {
  return std::ranges::count(text.substr(0, offset), '\n') + 1;
}

class ScriptProgram final : public engine::Program {
 public:
  explicit ScriptProgram(std::span<const engine::File> files) : files_(files.begin(), files.end()) {
    document = {.architecture = "javascript", .format = "javascript"};
    for (const engine::File& file : files_) {
      if (file.path.ends_with(".map")) {
        maps_.emplace(file.path, &file);
      } else {
        scripts_.push_back({&file});
      }
    }
    // The longest come last, so that their trees are still there for the first question.
    std::vector<std::size_t> order(scripts_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](std::size_t script) { return scripts_[script].file->bytes.size(); });
    for (const std::size_t script : order) add_script(script);
    const Address end = files_.empty() ? 0 : files_.back().base + files_.back().bytes.size() + 1;
    const Address imports = (end / 0x1000 + 1) * 0x1000;
    const Address imports_end = link(index, scripts_, imports);
    document.segments = {{{.name = "files", .end = end}},
                         {{.name = "imports", .start = imports, .end = imports_end}}};
    list_procedures();
    std::ranges::stable_sort(guesses_, {}, &ScriptIndex::Guess::caller);
  }

  [[nodiscard]] engine::Body body(Address address) const override {
    engine::Body result;
    const auto [script, procedure] = procedure_at(address);
    if (procedure == nullptr) return result;
    result.blocks = {{address, address + std::max<std::uint64_t>(procedure->symbol.size, 1)}};
    const Loaded& loaded = load(script);
    if (!loaded.script) return result;
    result.lines = lines_of(script, *procedure, nullptr);
    const scripts::Node node = loaded.script->tree[procedure->node];
    if (node.is_function() && !procedure->is_region && !result.lines.empty())
      result.signature = utf8_prefix(result.lines[0].text.substr(0, result.lines[0].text.rfind(" {")), 200);
    return result;
  }

  [[nodiscard]] std::optional<analysis::Pseudocode> pseudocode(Address address) const override {
    if (const auto source = sources_.find(address); source != sources_.end())
      return original_source(source->second.first, source->second.second);
    analysis::Pseudocode code;
    const auto [script, procedure] = procedure_at(address);
    if (procedure == nullptr) return code;
    const engine::File& file = *scripts_[script].file;
    const Loaded& loaded = load(script);
    if (!loaded.script) {
      code.failure = "The script is too large or too tangled to parse. Read it with read_artifact.";
      code.lines = {{"// " + *code.failure}};
      return code;
    }
    const std::uint32_t offset = address - file.base;
    std::string heading = fmt::format("// {}:{}", printable(file.path), line_at(file.bytes, offset));
    const std::uint32_t inside =
        std::max(offset, loaded.script->tree[procedure->node][scripts::Field::body].begin());
    if (const SourceMap::Mapping* mapping =
            loaded.map && procedure->node != 0 ? loaded.map->mapping_at(inside) : nullptr)
      heading += fmt::format(", with the source map's names. It puts this at {}:{}",
                             loaded.map->source_path(mapping->source), mapping->line + 1);
    code.lines.push_back({std::move(heading)});
    if (const auto error = loaded.script->tree.first_error();
        error && *error < offset + procedure->symbol.size)
      code.lines.push_back(
          {fmt::format("// The script has a syntax error at line {}, so this may be misread.",
                       line_at(file.bytes, *error))});
    for (analysis::Item& line : lines_of(script, *procedure, loaded.map.get()))
      code.lines.push_back({std::move(line.text), {line.address}});
    return code;
  }

  [[nodiscard]] std::vector<engine::Edge> possible_calls_from(Address address) const override {
    std::vector<engine::Edge> edges;
    for (const auto& guess : std::ranges::equal_range(guesses_, address, {}, &ScriptIndex::Guess::caller))
      edges.push_back(guess.edge);
    return edges;
  }

  [[nodiscard]] std::vector<engine::Edge> possible_calls_to(Address address) const override {
    std::vector<engine::Edge> edges;
    for (const ScriptIndex::Guess& guess : guesses_) {
      if (guess.edge.target == address) edges.push_back(guess.edge);
    }
    return edges;
  }

  // Scripts are compared by the content worker, where their text is.
  [[nodiscard]] std::vector<engine::Unit> units() const override { return {}; }
  [[nodiscard]] std::string listing(Address /*address*/) const override { return {}; }

 private:
  struct Loaded {
    std::size_t number = 0;
    std::unique_ptr<scripts::Script> script;
    std::string inline_map;
    std::unique_ptr<SourceMap> map;
    Address map_address = 0;
    std::size_t map_size = 0;
  };

  const Loaded& load(std::size_t number) const {
    const auto known = std::ranges::find(loaded_, number, &Loaded::number);
    if (known != loaded_.end()) {
      loaded_.splice(loaded_.begin(), loaded_, known);
      return loaded_.front();
    }
    const engine::File& file = *scripts_[number].file;
    std::size_t kept = file.bytes.size();
    std::size_t count = 0;
    loaded_.remove_if([&](const Loaded& old) {
      kept += scripts_[old.number].file->bytes.size();
      return kept > longest_ + spare_kept_bytes || ++count > most_kept_trees;
    });
    Loaded& loaded = loaded_.emplace_front(
        Loaded{number, scripts::Script::parse(file.bytes, scripts::Grammar::javascript, most_parser_memory)});
    const std::string_view url = source_map_url(file.bytes);
    std::string_view json;
    if (url.starts_with("data:")) {
      json = loaded.inline_map = scripts::from_base64(url.substr(url.find(',') + 1));
      loaded.map_address = file.base + (url.data() - file.bytes.data());
    } else if (const engine::File* map = map_of(file, url)) {
      json = map->bytes;
      loaded.map_address = map->base;
    }
    loaded.map_size = json.size();
    if (!json.empty()) loaded.map = SourceMap::read(json, file.bytes);
    return loaded;
  }

  [[nodiscard]] const engine::File* map_of(const engine::File& file, std::string_view url) const {
    auto found = maps_.find(path_beside(file.path, url.substr(0, 1024)));
    if (found == maps_.end()) found = maps_.find(file.path + ".map");
    return found != maps_.end() ? found->second : nullptr;
  }

  void add_script(std::size_t number) {
    const engine::File& file = *scripts_[number].file;
    const auto position = static_cast<std::uint32_t>(&file - files_.data());
    longest_ = std::max(longest_, file.bytes.size());
    const Loaded& loaded = load(number);
    ScriptIndex& own = scripts_[number].index;
    own = loaded.script
              ? index_script(*loaded.script, file, loaded.map.get(), scripts_.size() > 1 ? file.path : "")
              : index_tokens(file);
    if (!loaded.script) {
      damage.emplace_back(position,
                          "it is too large or too tangled to parse, so only its strings are listed");
    } else if (const auto error = loaded.script->tree.first_error()) {
      damage.emplace_back(
          position,
          fmt::format("it has a syntax error at line {}, after which functions and calls may be missing",
                      line_at(file.bytes, *error)));
    } else if (loaded.map_size > 0 && !loaded.map) {
      damage.emplace_back(position,
                          "its source map is damaged or made of sections, so original names are missing");
    }
    std::ranges::move(std::exchange(own.strings, {}), std::back_inserter(index.strings));
    std::ranges::move(std::exchange(own.edges, {}), std::back_inserter(index.edges));
    std::ranges::move(std::exchange(own.guesses, {}), std::back_inserter(guesses_));
    // Each source takes one address within its map.
    for (std::uint32_t source = 0;
         loaded.map && source < loaded.map->source_count() && source + 1 < loaded.map_size; ++source) {
      const Address address = loaded.map_address + source;
      std::string name = "source:" + loaded.map->source_path(source);
      if (!loaded.map->has_content(source) || sources_.contains(address) ||
          !source_names_.insert(name).second)
        continue;
      sources_[address] = {number, source};
      index.symbols.push_back({address, 1, engine::Symbol::Kind::procedure, true, std::move(name)});
    }
  }

  void list_procedures() {
    std::unordered_map<std::string_view, int> counts;
    for (const IndexedScript& script : scripts_) {
      for (const ScriptIndex::Procedure& procedure : script.index.procedures) ++counts[procedure.symbol.name];
    }
    for (IndexedScript& script : scripts_) {
      for (ScriptIndex::Procedure& procedure : script.index.procedures) {
        if (counts[procedure.symbol.name] > 1)
          procedure.symbol.qualifier = fmt::format("@{:x}", procedure.symbol.address);
        index.symbols.push_back(procedure.symbol);
        if (!procedure.alias.empty())
          index.symbols.push_back({.address = procedure.symbol.address,
                                   .name = procedure.alias,
                                   .qualifier = fmt::format("@{:x}", procedure.symbol.address)});
      }
    }
  }

  [[nodiscard]] std::pair<std::size_t, const ScriptIndex::Procedure*> procedure_at(Address address) const {
    const auto after = std::ranges::upper_bound(scripts_, address, {},
                                                [](const IndexedScript& each) { return each.file->base; });
    if (after == scripts_.begin()) return {};
    const std::vector<ScriptIndex::Procedure>& procedures = after[-1].index.procedures;
    const auto found = std::ranges::lower_bound(procedures, address, {},
                                                [](const auto& each) { return each.symbol.address; });
    return {after - scripts_.begin() - 1,
            found != procedures.end() && found->symbol.address == address ? &*found : nullptr};
  }

  [[nodiscard]] std::vector<analysis::Item> lines_of(std::size_t script,
                                                     const ScriptIndex::Procedure& procedure,
                                                     const SourceMap* map) const {
    const std::vector<ScriptIndex::Procedure>& all = scripts_[script].index.procedures;
    const auto name_of = [&](scripts::Node function) {
      auto found = std::ranges::lower_bound(all, function.id(), {}, &ScriptIndex::Procedure::node);
      while (found->is_region) ++found;
      return analysis::address_text(found->symbol.address);
    };
    return read_procedure(*load(script).script, map, scripts_[script].file->base, procedure, name_of);
  }

  [[nodiscard]] analysis::Pseudocode original_source(std::size_t script, std::uint32_t source) const {
    analysis::Pseudocode code;
    code.lines.push_back({fmt::format(
        "// From the source map of {}. This is not what runs, and nothing checks that it is the source.",
        printable(scripts_[script].file->path))});
    const std::string content = load(script).map->content(source);
    for (std::string_view rest = content; !rest.empty();)
      code.lines.push_back({std::string(take_line(rest))});
    return code;
  }

  std::vector<engine::File> files_;
  std::vector<IndexedScript> scripts_;
  std::unordered_map<std::string, const engine::File*> maps_;
  std::unordered_map<Address, std::pair<std::size_t, std::uint32_t>> sources_;  // each with its script
  std::unordered_set<std::string> source_names_;
  std::vector<ScriptIndex::Guess> guesses_;
  std::size_t longest_ = 0;
  mutable std::list<Loaded> loaded_;  // the latest first
};

}  // namespace

bool is_script(std::string_view bytes) {
  const std::string_view line = take_line(bytes).substr(0, 200);
  return line.starts_with("#!") &&
         (line.find("node") != line.npos || line.ends_with("bun") || line.find("deno") != line.npos);
}

std::unique_ptr<engine::Program> open_program(std::span<const engine::File> files) {
  return std::make_unique<ScriptProgram>(files);
}

}  // namespace rea::javascript
