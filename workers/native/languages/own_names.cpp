#include "workers/native/languages/own_names.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <unordered_map>

#include "workers/native/languages/registers.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

bool is_lower(char letter) {
  return letter >= 'a' && letter <= 'z';
}

bool is_name_letter(char letter) {
  return is_lower(letter) || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         letter == '_';
}

// The name in "parse_line", or in "int Reader::parse_line(char *)"; empty if the text is neither.
std::string_view function_name_in(std::string_view text) {
  constexpr std::size_t longest = 512;
  if (text.size() > longest) return {};
  const bool is_signature = text.ends_with(')') || text.ends_with(") const");
  if (is_signature) {
    if (text.find_first_of("%<") < text.find('(')) return {};
    text = text.substr(0, text.find('('));
    text.remove_prefix(text.find_last_of(" *&") + 1);
  }
  const auto fits = [&](char letter) {
    return is_name_letter(letter) || (is_signature && (letter == ':' || letter == '~'));
  };
  const bool is_name = text.size() >= 3 && text.front() > '9' && std::ranges::all_of(text, fits) &&
                       std::ranges::any_of(text, is_lower) && !text.ends_with("operator");
  return is_name ? text : std::string_view();
}

// Unlike "state" or "Verbose", which may be any word.
bool is_compound(std::string_view name) {
  const auto is_joint = [](char letter) { return letter == '_' || (letter >= 'A' && letter <= 'Z'); };
  return std::ranges::any_of(name.substr(1), is_joint);
}

// "%s: ", "%s(" or "%s:%d", perhaps after a kernel's level.
bool starts_with_a_name(std::string_view format) {
  if (format.starts_with('\1')) format = clamp(format, 2);
  return format.starts_with("%s: ") || format.starts_with("%s(") || format.starts_with("%s:%");
}

// Which argument of a well-known function is the name of its caller.
std::optional<std::size_t> name_argument_of(std::string_view import) {
  static constexpr std::array<std::pair<std::string_view, std::size_t>, 12> known{
      {{"assert_fail", 3},
       {"assert_perror_fail", 3},
       {"assert_rtn", 0},
       {"assert_func", 2},
       {"assert2", 2},
       {"ERR_set_debug", 2},
       {"errfinish", 2},
       {"g_return_if_fail_warning", 1},
       {"g_warn_message", 3},
       {"g_assertion_message", 3},
       {"g_assertion_message_expr", 3},
       {"log_assert_failed", 3}}};
  import.remove_prefix(std::min(import.find_first_not_of('_'), import.size()));
  const auto* found = std::ranges::find(known, import, &std::pair<std::string_view, std::size_t>::first);
  return found != known.end() ? std::optional(found->second) : std::nullopt;
}

// Where the address that an instruction takes ends up.
struct Argument {
  Address call = 0;
  Address callee = 0;
  std::size_t index = 0;
};

// One function's use of one text that could be a name.
struct NameUse {
  const Function* function;
  std::string_view name;
  Argument argument;
  std::uint64_t count;
  bool is_exclusive;  // nothing else uses it
};

class OwnNameFinder {
 public:
  explicit OwnNameFinder(const Program& program)
      : program_(program), image_(program.image()), arguments_(argument_registers(image_)) {}

  std::vector<InferredName> find() {
    if (arguments_.empty()) return {};
    for (const Literal& literal : program_.strings()) {
      if (starts_with_a_name(literal.text)) {
        for (const Edge& edge : program_.edges_to(literal.address)) format_sites_.push_back(edge.source);
      } else if (const std::string_view name = function_name_in(literal.text); !name.empty()) {
        add_uses(literal, name);
      }
    }
    std::ranges::sort(format_sites_);
    std::map<const Function*, std::vector<const NameUse*>> by_function;
    for (const auto& [parameter, uses] : by_parameter_) {
      const auto& [callee, index] = parameter;
      const auto known = name_argument_of(linked_name_of(callee));
      const bool takes_names = known ? *known == index : takes_name_of_caller(callee, uses);
      for (const NameUse& use : uses) {
        if (!known && !is_compound(use.name)) continue;
        if (takes_names || follows_format(use)) by_function[use.function].push_back(&use);
      }
    }
    return names_from(by_function);
  }

 private:
  [[nodiscard]] std::string_view linked_name_of(Address callee) const {
    if (const analysis::Import* import = program_.import_behind(callee)) return import->name;
    const Name* own = program_.names().original(program_.own_function_behind(callee));
    return own != nullptr ? own->linked : "";
  }

  void add_uses(const Literal& literal, std::string_view name) {
    constexpr std::ptrdiff_t most_tries = 3;
    const std::span<const Edge> edges = program_.edges_to(literal.address);
    if (edges.empty() || image_.read(literal.address + literal.size, 1) != 0) return;
    for (auto edge = edges.begin(); edge != edges.end();) {
      const Function* function = program_.function_holding(edge->source);
      const auto first = edge++;
      if (function == nullptr) continue;
      edge = std::find_if(edge, edges.end(), [&](const Edge& each) { return each.source >= function->end; });
      std::optional<Argument> argument;
      for (auto site = first; !argument && site != edge && site - first < most_tries; ++site)
        argument = site->kind == ReferenceKind::address ? follow(*function, site->source) : std::nullopt;
      if (!argument) continue;
      by_parameter_[{argument->callee, argument->index}].push_back({function, name, *argument,
                                                                    static_cast<std::uint64_t>(edge - first),
                                                                    edge - first == std::ssize(edges)});
    }
  }

  // Reads on from `site` for a few instructions; scanning whole functions again would slow every program.
  [[nodiscard]] std::optional<Argument> follow(const Function& function, Address site) const {
    constexpr int most_steps = 24;
    Decoder& decoder = program_.scanners().scanner().decoder(function.is_thumb);
    const auto bit = [](Register which) { return which < 32 ? 1U << which : 0U; };
    auto step = decoder.decode(site, image_.bytes_from(site));
    std::uint32_t holders = step ? bit(step->data) : 0;
    for (int count = 0; count < most_steps && holders != 0; ++count) {
      const Address next = step->flow == Flow::jump ? image_.code_address(step->value) : step->end();
      if (!(step = decoder.decode(next, image_.bytes_from(next)))) break;
      const bool leaves =
          step->flow == Flow::indirect_jump ||
          (step->flow == Flow::jump && step->value - function.start >= function.end - function.start);
      if (step->is_call() || leaves) {
        const auto held =
            std::ranges::find_if(arguments_, [&](Register each) { return (holders & bit(each)) != 0; });
        if (held != arguments_.end() && (step->is_direct() || step->is_pc_relative))
          return Argument{step->address, image_.code_address(step->value),
                          static_cast<std::size_t>(held - arguments_.begin())};
        holders &= leaves ? 0 : decoder.convention().preserved;
      }
      if (step->flow == Flow::exit || step->flow == Flow::trap) break;
      const bool is_copied = step->effect == Effect::copy && (holders & bit(step->base)) != 0;
      holders = (holders & ~step->clobbered) | (is_copied ? bit(step->data) : 0);
    }
    return std::nullopt;
  }

  // Names of settings, commands and symbols are passed around too. What marks a logging function is that
  // most of its callers each pass one name, their own, and pass it again when they call again.
  [[nodiscard]] bool takes_name_of_caller(Address callee, const std::vector<NameUse>& uses) const {
    constexpr std::size_t fewest_callers = 4;
    if (uses.size() < fewest_callers) return false;

    std::map<const Function*, std::size_t> names_passed;
    std::size_t confirmed = 0;
    std::size_t refuted = 0;
    for (const NameUse& use : uses) {
      ++names_passed[use.function];
      const Name* name = program_.names().original(use.function->start);
      if (name != nullptr) ++(name->text.find(use.name) != std::string_view::npos ? confirmed : refuted);
    }
    const std::size_t functions = names_passed.size();
    const auto count = [](const auto& range, auto test) {
      return static_cast<std::size_t>(std::ranges::count_if(range, test));
    };
    const std::size_t single = count(names_passed, [](const auto& entry) { return entry.second == 1; });
    const std::size_t exclusive = count(uses, &NameUse::is_exclusive);
    const std::size_t repeated =
        count(uses, [](const NameUse& use) { return use.is_exclusive && use.count > 1; });
    if (confirmed + refuted >= fewest_callers) return confirmed > refuted;
    if (functions < fewest_callers || 3 * single < 2 * functions || 2 * exclusive < uses.size() ||
        repeated < 2 || 6 * repeated < functions)
      return false;
    std::vector<const Function*> callers;
    for (const Edge& edge : program_.edges_to(callee))
      callers.push_back(program_.function_holding(edge.source));
    sort_distinct(callers);
    return 2 * functions >= callers.size();
  }

  // As in warn("%s: no such key", __func__).
  [[nodiscard]] bool follows_format(const NameUse& use) const {
    constexpr Address reach = 96;
    const Argument& name = use.argument;
    const Address from = std::max(use.function->start, name.call - std::min(name.call, reach));
    const std::span sites(std::ranges::lower_bound(format_sites_, std::min(from, name.call)),
                          std::ranges::lower_bound(format_sites_, name.call));
    return std::ranges::any_of(sites, [&](Address site) {
      const auto format = follow(*use.function, site);
      return format && format->call == name.call && format->index + 1 == name.index;
    });
  }

  // Not a large function that mentions the name in passing, nor the cold part of another.
  [[nodiscard]] bool is_likely_whole(const NameUse& use) const {
    constexpr std::uint64_t most_bytes_per_use = 768;
    const Function& function = *use.function;
    if (function.end - function.start > most_bytes_per_use * use.count) return false;
    Decoder& decoder = program_.scanners().scanner().decoder(function.is_thumb);
    return std::ranges::none_of(
        all_within(program_.code().edges, function.start, function.end, &Edge::target),
        [&](const Edge& edge) {
          if (edge.kind != ReferenceKind::jump || edge.target != function.start)
            return edge.kind == ReferenceKind::jump;
          const auto jump = decoder.decode(edge.source, image_.bytes_from(edge.source));
          return jump && jump->flow == Flow::branch;
        });
  }

  // A function that was inlined brings its name along, into one caller or several.
  [[nodiscard]] std::vector<InferredName> names_from(
      const std::map<const Function*, std::vector<const NameUse*>>& by_function) const {
    std::unordered_map<std::string_view, const Function*> owners;  // null if there are several
    for (const auto& [function, uses] : by_function) {
      const bool is_sole = uses.size() == 1 && uses.front()->is_exclusive && is_likely_whole(*uses.front());
      for (const NameUse* use : uses) {
        const auto [entry, is_new] = owners.try_emplace(use->name, function);
        if (!is_new || !is_sole) entry->second = nullptr;
      }
    }
    if (owners.empty()) return {};
    for (const Symbol& symbol : image_.symbols)
      owners.erase(image_.format == Format::macho ? clamp(symbol.name, 1) : symbol.name);
    for (const analysis::Import& import : image_.outline.linkage.imports)
      owners.erase(image_.format == Format::macho ? clamp(import.name, 1) : import.name);
    std::vector<InferredName> names;
    for (const auto& [name, function] : owners) {
      if (function != nullptr) names.push_back({function->start, std::string(name).append(inferred_suffix)});
    }
    return names;
  }

  const Program& program_;
  const Image& image_;
  std::span<const Register> arguments_;
  std::vector<Address> format_sites_;
  std::map<std::pair<Address, std::size_t>, std::vector<NameUse>> by_parameter_;  // by callee and index
};

}  // namespace

std::vector<InferredName> infer_own_names(const Program& program) {
  return OwnNameFinder(program).find();
}

}  // namespace rea::native
