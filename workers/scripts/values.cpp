#include "workers/scripts/values.h"

#include <algorithm>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/scripts/literals.h"

namespace rea::scripts {
namespace {

constexpr int deepest_value = 32;
constexpr std::size_t longest_folded = 4096;
constexpr std::size_t longest_origin = 160;
constexpr std::size_t most_items = 256;
const std::string unknown_text(1, gap);
const std::string unknown_origin = "?";

bool is_known(std::string_view origin) {
  return !origin.starts_with('?');
}

std::string member_origin(const std::string& object, std::string_view name) {
  if (name.empty() || name.size() > longest_origin || name.find(gap) != name.npos) return unknown_origin;
  if (is_one_of(object, {"globalThis", "window", "self", "global", "builtins", "__builtins__"}))
    return std::string(name);
  if (name == "default" || name == "__dict__") return object;
  return (object.size() > longest_origin ? unknown_origin : object) + "." + std::string(name);
}

// `var self = this` in a function, or an object that a script calls so. Neither is the global object.
bool makes_own_self(Node value) {
  if (value.is(Kind::object, Kind::construct)) return true;
  if (value.text() != "this") return false;
  for (int up = 0; up < deepest_value && value && !value.is_function(); ++up) value = value.parent();
  return value.is_function();
}

std::string_view last_part(std::string_view origin) {
  return origin.substr(origin.rfind('.') + 1);
}

std::string short_text(Node node) {
  return std::string(utf8_prefix(node.text(), longest_origin));
}

// `a.b.c` as it is written, without `prototype`, `this` or `exports`.
std::string written_path(Node node) {
  std::string path;
  for (int parts = 0; parts < 4 && node.is(Kind::member, Kind::identifier); ++parts, node = node.first()) {
    const std::string part = short_text(node.is(Kind::member) ? node[Field::property] : node);
    if (part == "exports" && !path.empty()) break;
    if (part != "prototype") path = path.empty() ? part : part + "." + path;
  }
  return path;
}

std::string written_key(Node key) {
  if (key.is(Kind::string) && key.text().size() >= 2)
    return unescaped(key.text().substr(1, std::min(key.text().size() - 2, longest_origin)));
  return key.is(Kind::property, Kind::identifier) ? short_text(key) : std::string();
}

// The name that an expression is given by what holds it.
std::string given_name(Node value) {
  const Node holder = value.parent();
  if (value.field() != Field::value && value.field() != Field::right) return {};
  if (holder.is(Kind::declarator, Kind::assignment, Kind::default_pattern))
    return written_path(holder.first());
  return holder.is(Kind::pair) ? written_key(holder.first()) : std::string();
}

}  // namespace

Values::Values(const SyntaxTree& tree, const Scopes& scopes)
    : tree_(tree), scopes_(scopes), work_left_(std::ssize(tree.text()) * 64 + (1 << 20)) {}

std::optional<std::string> Values::constant_of(Node node) {
  std::string text = text_of(node);
  return text.find(gap) == text.npos ? std::optional(std::move(text)) : std::nullopt;
}

Node Values::definition_of(Node node) const {
  for (int depth = 0; depth < deepest_value; ++depth) {
    node = node.unwrapped();
    const BindingId binding = scopes_.binding_of(node);
    if (binding == no_binding || scopes_.writes_to(binding).size() != 1) break;
    const Node value = value_written_at(tree_[scopes_.writes_to(binding).front()]);
    if (!value) break;
    node = value;
  }
  return node;
}

std::vector<std::string> Values::pieces_of(Node literal) const {
  const std::string_view text = literal.text();
  const bool is_python = tree_.grammar() == Grammar::python;
  const std::size_t prefix = std::min(text.find_first_of("\"'`"), text.size());
  const bool is_triple =
      is_python && (text.substr(prefix).starts_with("'''") || text.substr(prefix).starts_with("\"\"\""));
  const std::size_t quotes = is_triple ? 3 : 1;
  const bool is_raw = text.substr(0, prefix).find_first_of("rR") != text.npos;
  std::vector<std::string> pieces;
  std::size_t at = prefix + quotes;
  for (Node inner = literal.first();; inner = inner.next()) {
    const std::size_t end =
        inner ? inner.begin() - literal.begin() : text.size() - std::min(quotes, text.size());
    const std::string_view piece = at < end ? text.substr(at, end - at) : std::string_view();
    pieces.push_back(is_raw ? std::string(piece)
                            : unescaped(piece, is_python ? StrayBackslash::kept : StrayBackslash::dropped));
    if (!inner) return pieces;
    at = inner.end() - literal.begin();
  }
}

void Values::append(std::string& text, std::string_view part) {
  work_left_ -= std::ssize(part);
  // A text that is doubled again and again stops growing here.
  if (part.size() > longest_folded) {
    constexpr std::size_t kept = longest_folded / 2;
    text.append(utf8_prefix(part, kept)) += gap;
    part.remove_prefix(utf8_prefix(part, part.size() - kept).size());
  }
  if (!(text.ends_with(gap) && part == unknown_text)) text += part;
}

// Padding that uses up the script's budget must not hide the short expressions that follow it.
Values& Values::with_allowance() {
  constexpr std::int64_t allowance = 1024;
  work_left_ = std::max(work_left_, allowance);
  return *this;
}

bool Values::can_afford(std::string_view text) {
  const bool is_affordable = std::ssize(text) <= work_left_;
  is_exhausted_ |= !is_affordable;
  return is_affordable;
}

std::string Values::fold(Node node, int depth) {
  node = node.unwrapped();
  work_left_ -= 8;
  if (depth > deepest_value || !can_afford(node.text())) return unknown_text;
  std::string text;
  switch (node.kind()) {
    case Kind::string:
    case Kind::template_string: {
      std::vector<std::string> pieces = pieces_of(node);
      work_left_ -= std::ssize(node.text());
      text = std::move(pieces.front());
      auto piece = pieces.begin();
      for (Node inner = node.first(); inner; inner = inner.next()) {
        append(text, fold(inner.first(), depth + 1));
        text += *++piece;
      }
      return text;
    }
    case Kind::adjacent_strings:
      for (Node part = node.first(); part; part = part.next()) append(text, fold(part, depth + 1));
      return text;
    case Kind::binary:
      if (node[Field::sign].text() == "%" && node.first().is(Kind::string))
        return fold_format(node.first(), node.last().is(Kind::array) ? node.last().first() : node.last(),
                           "%s", depth);
      if (!is_sum(node)) return unknown_text;
      for (const Node term : terms_of(node)) append(text, fold(term, depth + 1));
      return text;
    case Kind::subscript:
      if (node[Field::index].text() != "::-1") return unknown_text;
      text = fold(node.first(), depth + 1);
      return {text.rbegin(), text.rend()};
    case Kind::identifier:
    case Kind::shorthand: return fold_variable(node, depth);
    case Kind::call: return fold_call(node, depth);
    default: return unknown_text;
  }
}

std::string Values::fold_variable(Node name, int depth) {
  const BindingId binding = scopes_.binding_of(name);
  if (binding == no_binding) return unknown_text;
  if (const auto [known, is_new] = texts_.try_emplace(binding, unknown_text); !is_new) {
    if (!can_afford(known->second)) return unknown_text;
    work_left_ -= std::ssize(known->second);
    return known->second;
  }
  // Set once, and then perhaps added to.
  std::string text;
  const std::span<const NodeId> writes = scopes_.writes_to(binding);
  for (const NodeId& write : writes) {
    const Node parent = tree_[write].parent();
    if (&write != writes.data() && parent[Field::sign].text() != "+=") return unknown_text;
    append(text,
           fold(&write == writes.data() ? value_written_at(tree_[write]) : parent[Field::right], depth + 1));
  }
  return texts_[binding] = writes.empty() ? unknown_text : text;
}

std::string Values::fold_format(Node format, Node arguments, std::string_view mark, int depth) {
  const std::string whole = fold(format, depth + 1);
  std::string text;
  std::string_view rest = whole;
  for (std::size_t at = 0; arguments && (at = rest.find(mark)) != rest.npos; arguments = arguments.next()) {
    append(text, rest.substr(0, at));
    append(text, fold(arguments, depth + 1));
    rest.remove_prefix(at + mark.size());
  }
  append(text, rest);
  return text;
}

std::optional<std::vector<std::string>> Values::fold_list(Node node, int depth) {
  node = definition_of(node);
  if (depth > deepest_value) return std::nullopt;
  std::vector<std::string> items;
  if (node.is(Kind::array)) {
    for (Node item = node.first(); item && items.size() < most_items; item = item.next())
      items.push_back(fold(item, depth + 1));
    return items.size() < most_items ? std::optional(std::move(items)) : std::nullopt;
  }
  const Node callee = node.is(Kind::call) ? node.first() : Node();
  const std::string method = key(callee, depth);
  if (method == "reverse") {
    auto reversed = fold_list(callee.first(), depth + 1);
    if (reversed) std::ranges::reverse(*reversed);
    return reversed;
  }
  if (method != "split" || !fold(node[Field::arguments].first(), depth + 1).empty()) return std::nullopt;
  const std::string text = fold(callee.first(), depth + 1);
  if (text.size() > most_items) return std::nullopt;
  for (const char c : text) items.emplace_back(1, c);
  return items;
}

std::string Values::fold_call(Node call, int depth) {
  const Node callee = call.first().unwrapped();
  const Node receiver = callee.is(Kind::member, Kind::subscript) ? callee.first() : Node();
  const Node argument = call[Field::arguments].first();
  const std::string name =
      receiver ? key(callee, depth) : short_text(callee.is(Kind::identifier) ? callee : Node());
  std::string text;
  if (name == "toString" || name == "decode" || name == "encode") return fold(receiver, depth + 1);
  if (name == "atob" || name.ends_with("b64decode") || name == "fromhex" || name == "unhexlify" ||
      name == "from") {
    const std::string encoding = name == "from" ? fold(argument.next(), depth + 1) : name;
    const bool is_hex = encoding.find("hex") != encoding.npos;
    if (!is_hex && encoding != "atob" && encoding.find("64") == encoding.npos) return unknown_text;
    text = fold(argument, depth + 1);
    return text.find(gap) != text.npos ? unknown_text : is_hex ? from_hex(text) : from_base64(text);
  }
  if (name == "fromCharCode" || name == "chr") {
    for (Node code = argument; code; code = code.next()) {
      const std::optional<char32_t> value = code.is(Kind::number) ? small_number(code.text()) : std::nullopt;
      append(text, value && *value < 0x80 ? std::string(1, static_cast<char>(*value)) : unknown_text);
    }
    return text;
  }
  if (name == "format" && receiver.is(Kind::string)) return fold_format(receiver, argument, "{}", depth);
  // A bundler may have hidden where `join` comes from, and a minifier its name.
  const bool joins_paths =
      (argument.text() == "__dirname" && (name == "join" || name == "resolve")) ||
      ((name == "join" || !receiver) && ("." + trace(callee, depth + 1)).ends_with(".path.join"));
  if (name == "concat" || joins_paths) {
    if (!joins_paths) text = fold(receiver, depth + 1);
    for (Node part = argument; part; part = part.next()) {
      if (joins_paths && part != argument) append(text, "/");
      append(text, fold(part, depth + 1));
    }
    return text;
  }
  if (name != "join") return unknown_text;
  const bool is_python = tree_.grammar() == Grammar::python;
  const auto items = fold_list(is_python ? argument : receiver, depth + 1);
  if (!items) return unknown_text;
  const std::string separator =
      !is_python && !argument ? "," : fold(is_python ? receiver : argument, depth + 1);
  for (const std::string& item : *items) {
    if (&item != items->data()) append(text, separator);
    append(text, item);
  }
  return text;
}

std::string Values::key(Node node, int depth) {
  if (node.is(Kind::member)) return short_text(node[Field::property]);
  if (node.is(Kind::subscript)) return fold(node[Field::index], depth + 1);
  if (node.is(Kind::shorthand, Kind::shorthand_pattern)) return short_text(node);
  const Node name = node.is(Kind::method)                     ? node[Field::name]
                    : node.is(Kind::pair, Kind::pair_pattern) ? node.first()
                                                              : Node();
  if (name.is(Kind::none, Kind::property, Kind::number)) return short_text(name);
  return fold(name.is(Kind::other) ? name.first() : name, depth + 1);
}

std::string Values::trace(Node node, int depth) {
  node = node.unwrapped();
  if (depth > deepest_value) return unknown_origin;
  switch (node.kind()) {
    case Kind::identifier:
    case Kind::shorthand: return trace_variable(node, depth);
    case Kind::member:
    case Kind::subscript: return member_origin(trace(node.first(), depth + 1), key(node, depth));
    case Kind::call: return trace_call(node, depth);
    case Kind::assignment: return trace(node[Field::right], depth + 1);
    case Kind::binary:
    case Kind::ternary: {
      const std::string_view sign = node[Field::sign].text();
      if (node.is(Kind::binary) && !is_one_of(sign, {"||", "??", "&&", "or"})) return unknown_origin;
      const Node likely = sign == "&&"               ? Node()
                          : node[Field::consequence] ? node[Field::consequence]
                                                     : node.first();
      const std::string origin = trace(likely, depth + 1);
      return is_known(origin) ? origin : trace(node.last(), depth + 1);
    }
    case Kind::other:
      return is_one_of(node.type(), {"import", "meta_property"}) ? short_text(node) : unknown_origin;
    default: return unknown_origin;
  }
}

std::string Values::trace_call(Node call, int depth) {
  const std::string callee = trace(call.first(), depth + 1);
  const std::string_view name = last_part(callee);
  const Node argument = call[Field::arguments].first();
  if (is_loader(callee)) {
    const std::string specifier = fold(argument, depth + 1);
    if (specifier.empty() || specifier.size() > longest_origin || specifier.find(gap) != specifier.npos)
      return unknown_origin;
    return std::string(module_name(specifier));
  }
  if (name == "createRequire" || (name == "eval" && fold(argument, depth + 1) == "require")) return "require";
  if (name == "getattr") return member_origin(trace(argument, depth + 1), fold(argument.next(), depth + 1));
  if (name == "bind" && name != callee) return callee.substr(0, callee.rfind('.'));
  // esbuild's stand-in for `require` in a module, and its wrapper that gives the module that it is given, are
  // known by their shapes, since a minifier takes their names.
  if (const Node maker = call.first().unwrapped();
      maker.is(Kind::arrow) && maker[Field::body].text().starts_with("typeof require"))
    return "require";
  const bool is_wrapper =
      name == "promisify" || name == "__toESM" || name.starts_with("__import") ||
      name.starts_with("_interop") ||
      (name.size() <= 4 && argument.is(Kind::call) && argument.first().is(Kind::identifier) &&
       trace(argument.first(), depth + 1) == "require");
  return is_wrapper ? trace(argument, depth + 1) : unknown_origin;
}

std::string Values::trace_variable(Node name, int depth) {
  const BindingId binding = scopes_.binding_of(name);
  if (binding == no_binding) return unknown_origin;
  if (const auto [known, is_new] = origins_.try_emplace(binding, short_text(name)); !is_new)
    return known->second;
  const std::span<const NodeId> writes = scopes_.writes_to(binding);
  if (is_loader(name.text())) return origins_[binding] = "require";
  for (const NodeId write : writes) {
    const Node value = value_written_at(tree_[write]);
    // The script's own `fetch` is not the global one.
    if (value.is_function() && writes.size() == 1 && scopes_[binding].declaration)
      return origins_[binding] = "?" + short_text(name);
    std::string origin = trace_write(tree_[write], depth + 1);
    if (is_known(origin)) return origins_[binding] = std::move(origin);
  }
  const auto is_own = [&](NodeId write) { return makes_own_self(value_written_at(tree_[write])); };
  const bool is_own_self =
      name.text() == "self" &&
      (tree_.grammar() == Grammar::python || (!writes.empty() && std::ranges::all_of(writes, is_own)));
  return is_own_self ? origins_[binding] = "?self" : short_text(name);
}

// Of what a name, or the pattern that holds it, is set to.
std::string Values::trace_write(Node target, int depth) {
  const Node parent = target.parent();
  if (depth > deepest_value) return unknown_origin;
  const auto module_of = [&](Node statement) {
    const Node source = statement[Field::source];
    return std::string(module_name(source.is(Kind::string) ? fold(source, depth + 1).substr(0, longest_origin)
                                                           : short_text(source)));
  };
  switch (parent.kind()) {
    case Kind::object_pattern: {
      const Node named = target.is(Kind::default_pattern) ? target.first() : target;
      const std::string object = trace_write(parent, depth + 1);
      return target.is(Kind::rest_pattern) ? object : member_origin(object, key(named, depth));
    }
    case Kind::pair_pattern:
    case Kind::default_pattern:
    case Kind::rest_pattern: return trace_write(parent, depth + 1);
    case Kind::import_clause: return module_of(parent.parent());
    case Kind::namespace_import: return module_of(parent.parent().parent());
    case Kind::dotted_name:
    case Kind::import_specifier: {
      const Node imported = parent.first();
      const std::string name = imported.is(Kind::string) ? fold(imported, depth + 1) : short_text(imported);
      const Node holder = parent.parent();
      if (holder.is(Kind::import)) return name;
      return member_origin(module_of(holder.is(Kind::import_from) ? holder : holder.parent().parent()), name);
    }
    default: return trace(value_written_at(target), depth + 1);
  }
}

bool is_sum(Node node, std::string_view signs) {
  const std::string_view sign = node.is(Kind::binary) ? node[Field::sign].text() : "";
  return sign.size() == 1 && signs.find(sign) != signs.npos;
}

std::vector<Node> terms_of(Node sum, std::string_view signs) {
  std::vector<Node> terms;
  for (; is_sum(sum, signs); sum = sum.first()) terms.push_back(sum[Field::right]);
  terms.push_back(sum);
  std::ranges::reverse(terms);
  return terms;
}

bool is_loader(std::string_view origin) {
  return origin.ends_with(".require") ||
         is_one_of(origin,
                   {"require", "import", "__require", "_require", "require$1", "__non_webpack_require__",
                    "process.getBuiltinModule", "module._load", "module.Module._load", "__import__",
                    "importlib.import_module", "importlib.__import__"});
}

std::string_view module_name(std::string_view specifier) {
  return specifier.substr(specifier.starts_with("node:") ? 5 : 0);
}

std::string name_of_function(Node function) {
  const bool is_member = function.is(Kind::method) || function.parent().is(Kind::class_field);
  const Node member = function.is(Kind::method) ? function : function.parent();
  std::string name = is_member
                         ? written_key(member[function.is(Kind::method) ? Field::name : Field::property])
                         : written_key(function[Field::name]);
  // A minifier leaves a function expression a short name, or none, but must keep that of a property.
  if (name.size() <= 2 && !is_member) {
    if (std::string given = given_name(function); !given.empty()) name = std::move(given);
  }
  // In Python a method is a function in the block of a class.
  const Node owner = (is_member ? member : function).parent().parent();
  if (name.empty() || !owner.is(Kind::class_declaration, Kind::class_expression)) return name;
  std::string owner_name = written_key(owner[Field::name]);
  if (owner_name.empty()) owner_name = given_name(owner);
  return owner_name.empty() ? name : owner_name + "." + name;
}

}  // namespace rea::scripts
