#include "workers/scripts/scopes.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "ipc/shared/words.h"

namespace rea::scripts {
namespace {

bool is_variable_name(Node node) {
  return node.is(Kind::identifier, Kind::shorthand, Kind::shorthand_pattern, Kind::label);
}

// Whether a child of a pattern is assigned to, as opposed to being a key or a default.
bool is_target_in_pattern(Node node) {
  const Node parent = node.parent();
  switch (parent.kind()) {
    case Kind::object_pattern:
    case Kind::array_pattern:
    case Kind::rest_pattern:
    case Kind::parenthesized:
    case Kind::as_target: return true;
    case Kind::pair_pattern: return node.field() == Field::value;
    case Kind::default_pattern: return node == parent.first();
    default: return false;
  }
}

bool is_body_of_function(Node block) {
  return block.is(Kind::block) && (block.parent().is_function() || block.parent().is(Kind::static_block));
}

}  // namespace

// Declares in one walk and resolves in a second, since a name may be used before it is declared.
class ScopeResolver {
 public:
  ScopeResolver(Scopes& result, const SyntaxTree& tree)
      : result_(result), tree_(tree), is_python_(tree.grammar() == Grammar::python) {}

  void run() {
    result_.binding_of_.assign(tree_.size(), no_binding);
    for (Node top = tree_.root().first(); top; top = top.next())
      is_module_ |= top.is(Kind::import, Kind::export_statement);
    walk(
        tree_.root(), [&](Node node) { return (declare_at(node), true); },
        [&](Node node) { leave_declaring(node); });
    std::ranges::stable_sort(declarations_, {}, &Declaration::scope);
    walk(
        tree_.root(), [&](Node node) { return (resolve_at(node), true); },
        [&](Node node) { leave_resolving(node); });

    std::ranges::sort(writes_);
    result_.first_write_.assign(result_.size() + 1, 0);
    for (const auto& [binding, node] : writes_) {
      ++result_.first_write_[binding + 1];
      result_.writes_.push_back(node);
    }
    std::partial_sum(result_.first_write_.begin(), result_.first_write_.end(), result_.first_write_.begin());
    if (!is_python_) expose_by_name();
  }

 private:
  // Until it is resolved, the binding of a name says how it is used.
  static constexpr BindingId is_declared_only = no_binding - 1;
  static constexpr BindingId is_written = no_binding - 2;

  struct Declaration {
    NodeId scope;
    NodeId name;
    bool is_doubt = false;  // every use of that name in the scope is to be fixed
    bool is_parameter = false;
  };

  struct Visible {
    NodeId scope;
    NodeId from;  // a function's name and a method's key lie inside it, but before its parameters apply
    BindingId binding;
  };

  struct Name {
    std::vector<Visible> visible;  // innermost last
    BindingId global = no_binding;
    std::uint32_t doubts = 0;
  };

  struct OpenScope {
    NodeId node;
    std::size_t first_declaration;
    std::size_t end_declaration;
    bool is_dynamic = false;
  };

  [[nodiscard]] bool opens_scope(Node node) const {
    if (node.id() == 0 || node.is_function()) return true;
    return !is_python_ && node.is(Kind::block, Kind::for_loop, Kind::for_in, Kind::catch_clause,
                                  Kind::switch_body, Kind::class_expression, Kind::labeled);
  }

  [[nodiscard]] bool hoists_to(Node node) const {
    return node.id() == 0 || (is_python_ ? node.is_function() : is_body_of_function(node));
  }

  void declare_at(Node node) {
    // The parent's answer is kept on a stack, so that a deep pattern is not climbed for each name.
    const Node owner = !targets_.empty() && is_target_in_pattern(node) ? targets_.back() : node;
    targets_.push_back(owner);
    if (opens_scope(node)) blocks_.push_back(node.id());
    if (hoists_to(node)) functions_.push_back(node.id());
    if (is_variable_name(node))
      is_python_ ? declare_in_python(node, owner) : declare_in_javascript(node, owner);
  }

  void leave_declaring(Node node) {
    targets_.pop_back();
    if (blocks_.back() == node.id()) blocks_.pop_back();
    if (functions_.back() == node.id()) functions_.pop_back();
  }

  void declare(Node name, NodeId scope, bool is_given_value = true, bool is_parameter = false) {
    declarations_.push_back({scope, name.id(), false, is_parameter});
    result_.binding_of_[name.id()] = is_given_value ? is_written : is_declared_only;
  }

  // `target` is the outermost pattern that the name is part of, or the name.
  void declare_in_javascript(Node name, Node target) {
    const Node parent = target.parent();
    const Field field = target.field();
    if (name.is(Kind::label)) {
      if (parent.is(Kind::labeled)) declare(name, parent.id(), false);
    } else if (parent.is(Kind::parameters) || field == Field::parameters) {
      declare(name, blocks_.back(), true, true);
    } else if (parent.is(Kind::declarator) && field == Field::name) {
      const Node statement = parent.parent();
      declare(name, statement.is(Kind::var_declaration) ? functions_.back() : blocks_.back(),
              bool(parent[Field::value]));
      if (statement.parent().is(Kind::export_statement)) exported_.push_back(name.id());
    } else if (parent.is(Kind::for_in) && field == Field::left && parent[Field::keyword]) {
      declare(name, parent[Field::keyword].text() == "var" ? functions_.back() : parent.id());
    } else if (field == Field::name && parent.is(Kind::function_declaration, Kind::class_declaration)) {
      declare_function_or_class(name, parent);
    } else if (field == Field::name && parent.is(Kind::function, Kind::class_expression)) {
      declare(name, parent.id());
    } else if (parent.is(Kind::import_clause, Kind::namespace_import) ||
               (parent.is(Kind::import_specifier) && !target.next())) {
      declare(name, 0);
    } else if ((field == Field::left &&
                parent.is(Kind::assignment, Kind::augmented_assignment, Kind::for_in)) ||
               parent.is(Kind::update)) {
      result_.binding_of_[name.id()] = is_written;
    }
  }

  void declare_function_or_class(Node name, Node declaration) {
    const bool is_function = declaration.is(Kind::function_declaration);
    const NodeId scope = blocks_[blocks_.size() - (is_function && blocks_.size() > 1 ? 2 : 1)];
    declare(name, scope);
    const Node holder = declaration.parent();
    if (holder.is(Kind::export_statement)) {
      exported_.push_back(name.id());
    } else if (is_function && !is_module_ && holder.id() != functions_.back()) {
      // Outside strict mode, a function in a block may be a variable of the function around it too.
      declarations_.push_back({functions_.back(), name.id(), true});
    }
  }

  void declare_in_python(Node name, Node target) {
    const Node parent = target.parent();
    const Field field = target.field();
    const bool is_imported = parent.is(Kind::dotted_name) &&
                             parent.parent().is(Kind::import, Kind::import_from) &&
                             parent.field() == Field::name && name == parent.first();
    if (parent.is(Kind::parameters)) {
      declare(name, functions_.back(), true, true);
    } else if (parent.type() == "global_statement" || parent.type() == "nonlocal_statement") {
      outer_names_[name.text()] = functions_.back();
    } else if (is_imported || field == Field::alias ||
               (field == Field::name && parent.is(Kind::declarator)) ||
               (field == Field::left &&
                parent.is(Kind::assignment, Kind::augmented_assignment, Kind::for_in))) {
      const auto outer = outer_names_.find(name.text());
      if (outer == outer_names_.end() || outer->second != functions_.back()) declare(name, functions_.back());
      result_.binding_of_[name.id()] = is_written;
    }
  }

  Name& name_of(Node node) { return (node.is(Kind::label) ? labels_ : names_)[node.text()]; }

  BindingId add_binding(Binding binding) {
    result_.bindings_.push_back(binding);
    return result_.size() - 1;
  }

  void open_scope(Node scope) {
    const std::size_t first = next_declaration_;
    const NodeId from =
        scope.is(Kind::function_declaration, Kind::method) ? scope[Field::parameters].id() : 0;
    for (; next_declaration_ < declarations_.size() && declarations_[next_declaration_].scope == scope.id();
         ++next_declaration_) {
      const Declaration& declaration = declarations_[next_declaration_];
      const Node node = tree_[declaration.name];
      Name& name = name_of(node);
      if (declaration.is_doubt) {
        ++name.doubts;
        continue;
      }
      // A variable with the name of a parameter starts with its value, so the two cannot be renamed apart.
      const bool is_same = !name.visible.empty() &&
                           (name.visible.back().scope == scope.id() ||
                            (is_body_of_function(scope) && name.visible.back().scope == scope.parent().id() &&
                             result_[name.visible.back().binding].is_parameter));
      const BindingId binding = is_same ? name.visible.back().binding : add_binding({node.text(), node});
      result_.bindings_[binding].is_parameter |= declaration.is_parameter;
      if (scope.id() == 0 && !is_module_) expose(binding, Exposure::global);
      name.visible.push_back({scope.id(), from, binding});
    }
    open_.push_back({scope.id(), first, next_declaration_});
  }

  void leave_resolving(Node node) {
    if (open_.back().node != node.id()) return;
    const OpenScope scope = open_.back();
    open_.pop_back();
    if (!open_.empty()) open_.back().is_dynamic |= scope.is_dynamic;
    for (std::size_t at = scope.first_declaration; at < scope.end_declaration; ++at) {
      const Node declared = tree_[declarations_[at].name];
      Name& name = name_of(declared);
      if (declarations_[at].is_doubt) {
        --name.doubts;
        continue;
      }
      if (scope.is_dynamic && !declared.is(Kind::label))
        expose(name.visible.back().binding, Exposure::dynamic);
      name.visible.pop_back();
    }
  }

  // The `b` of `a.b`, `f(b=1)`, `import {b as c}`, `export {a as b}` or `export {b} from "c"`.
  [[nodiscard]] bool names_no_variable(Node node) const {
    const Node parent = node.parent();
    if (is_python_)
      return node.field() == Field::property ||
             (node.field() == Field::name && !parent.is(Kind::declarator, Kind::default_pattern));
    if (parent.is(Kind::import_specifier)) return bool(node.next());
    if (parent.is(Kind::export_specifier))
      return node.field() == Field::alias || parent.parent().next().field() == Field::source;
    return parent.is(Kind::other) && is_one_of(parent.type(), {"namespace_export", "jsx_namespace_name"});
  }

  void resolve_at(Node node) {
    if (opens_scope(node)) open_scope(node);
    if (node.is(Kind::with_statement) ||
        (node.is(Kind::call) && !is_python_ && node.first().unwrapped().text() == "eval"))
      open_.back().is_dynamic = true;
    if (!is_variable_name(node)) return;
    BindingId& resolved = result_.binding_of_[node.id()];
    const BindingId use = std::exchange(resolved, no_binding);
    if (names_no_variable(node)) return;

    Name& name = name_of(node);
    auto visible = name.visible.rbegin();
    for (int skipped = 0; visible != name.visible.rend() && node.id() < visible->from; ++visible) {
      if (++skipped == 64) is_tangled_ = true;
      if (is_tangled_) break;
    }
    if (visible == name.visible.rend() && name.global == no_binding)
      name.global = add_binding({.name = node.text(), .exposure = Exposure::fixed});
    resolved = visible == name.visible.rend() ? name.global : visible->binding;

    if (use == is_written) writes_.emplace_back(resolved, node.id());
    if (use == no_binding) ++result_.bindings_[resolved].reads;
    if (name.doubts > 0 || node.parent().is(Kind::markup)) expose(resolved, Exposure::fixed);
    is_handed_on_.resize(result_.size());
    if (use == no_binding && !(node.field() == Field::function && node.parent().is(Kind::call)))
      is_handed_on_[resolved] = true;
  }

  void expose(BindingId binding, Exposure exposure) {
    Exposure& own = result_.bindings_[binding].exposure;
    own = std::max(own, exposure);
  }

  // Whether the write names a function or a class, and if so whether that is handed on there and then.
  [[nodiscard]] bool shows_function_name(BindingId binding, Node write) const {
    const Node parent = write.parent();
    const Node value =
        (parent.is(Kind::default_pattern, Kind::augmented_assignment) ? parent[Field::right]
                                                                      : value_written_at(write))
            .unwrapped();
    if (!value.is_function() && !value.is(Kind::class_declaration, Kind::class_expression)) return false;
    return is_handed_on_[binding] || !value.is_function() || uses_callee_ ||
           !parent.is(Kind::declarator, Kind::function_declaration);
  }

  void expose_by_name() {
    is_handed_on_.resize(result_.size());
    uses_callee_ = tree_.text().find("callee") != std::string_view::npos;
    for (const NodeId name : exported_) expose(result_.binding_of_[name], Exposure::fixed);
    for (const auto& [binding, write] : writes_) {
      if (shows_function_name(binding, tree_[write])) expose(binding, Exposure::function_name);
    }
    // With escapes, two spellings can be one name.
    const bool has_escapes = std::ranges::any_of(result_.bindings_, [](const Binding& binding) {
      return binding.name.find('\\') != binding.name.npos;
    });
    for (Binding& binding : result_.bindings_) {
      const bool is_special =
          binding.name.size() > 2 &&
          (is_one_of(binding.name, {"arguments", "eval", "await", "yield", "let", "async", "__proto__"}) ||
           (binding.exposure >= Exposure::global &&
            is_one_of(binding.name, {"require", "module", "exports", "__dirname", "__filename"})));
      if (has_escapes || is_tangled_ || is_special) binding.exposure = Exposure::fixed;
    }
  }

  Scopes& result_;
  const SyntaxTree& tree_;
  bool is_python_;
  bool is_module_ = false;
  bool uses_callee_ = false;
  bool is_tangled_ = false;  // some name was not resolved, to keep the work linear

  std::vector<Node> targets_;
  std::vector<NodeId> blocks_;
  std::vector<NodeId> functions_;
  std::unordered_map<std::string_view, NodeId> outer_names_;  // with the function that last said so
  std::vector<Declaration> declarations_;
  std::vector<NodeId> exported_;

  std::size_t next_declaration_ = 0;
  std::vector<OpenScope> open_;
  std::unordered_map<std::string_view, Name> names_;
  std::unordered_map<std::string_view, Name> labels_;
  std::vector<std::pair<BindingId, NodeId>> writes_;
  std::vector<bool> is_handed_on_;
};

Scopes::Scopes(const SyntaxTree& tree) {
  ScopeResolver(*this, tree).run();
}

Node value_written_at(Node name) {
  const Node parent = name.parent();
  switch (parent.kind()) {
    case Kind::declarator: return parent[Field::value];
    case Kind::assignment: return parent[Field::right];
    case Kind::as_target: return parent.parent().first();
    case Kind::function_declaration:
    case Kind::function:
    case Kind::class_declaration:
    case Kind::class_expression: return parent;
    default: return {};
  }
}

}  // namespace rea::scripts
