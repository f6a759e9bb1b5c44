#include "workers/javascript/linker.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "ipc/shared/text.h"

namespace rea::javascript {
namespace {

class Linker {
 public:
  Linker(engine::Index& program, std::span<const IndexedScript> scripts, Address imports)
      : program_(program), next_import_(imports) {
    for (const IndexedScript& script : scripts) {
      by_path_.emplace(script.file->path, &script);
      // The chunks of one build share their ids, but two builds need not.
      for (const auto& [id, module] : script.index.modules) {
        if (const auto [known, is_first] = modules_.emplace(id, &module); !is_first) known->second = nullptr;
      }
    }
  }

  void link(const IndexedScript& script, bool is_alone) {
    for (const ScriptIndex::Outward& use : script.index.outward) follow(script, use);
    for (const ScriptIndex::ModuleCall& call : script.index.module_calls) follow(script, call);
    if (script.file->path.find("node_modules/") != std::string::npos && !is_alone) return;
    for (const auto& [name, address] : script.index.exports) {
      program_.linkage.exports.push_back({.name = is_alone ? name : script.file->path + ":" + name,
                                          .address = address,
                                          .is_code = address.has_value()});
    }
  }

  Address finish() {
    program_.linkage.libraries.assign(libraries_.begin(), libraries_.end());
    return next_import_;
  }

 private:
  [[nodiscard]] const IndexedScript* script_at(const std::string& path) const {
    for (const char* ending : {"", ".js", ".cjs", ".mjs", "/index.js"}) {
      if (const auto found = by_path_.find(path + ending); found != by_path_.end()) return found->second;
    }
    return nullptr;
  }

  void follow(const IndexedScript& from, const ScriptIndex::ModuleCall& call) {
    const auto own = from.index.modules.find(call.id);
    const ScriptIndex::Module* module = own != from.index.modules.end() ? &own->second : modules_[call.id];
    if (module == nullptr) return;
    const auto function = module->functions.find(call.function);
    if (call.function.empty() || function != module->functions.end())
      program_.edges.push_back({call.source, call.function.empty() ? module->address : function->second,
                                engine::ReferenceKind::call});
  }

  void follow(const IndexedScript& from, const ScriptIndex::Outward& use) {
    const bool is_load = use.kind != engine::ReferenceKind::call;
    const IndexedScript* target =
        use.module.starts_with('.') ? script_at(path_beside(from.file->path, use.module)) : nullptr;
    if (target != nullptr) {
      const auto exported = target->index.exports.find(use.name.empty() ? "default" : use.name);
      if (is_load) program_.edges.push_back({use.source, target->file->base, engine::ReferenceKind::call});
      if (!is_load && exported != target->index.exports.end() && exported->second)
        program_.edges.push_back({use.source, *exported->second, use.kind});
      return;
    }
    if (!use.module.empty()) libraries_.insert(use.module);
    if (is_load) return;
    const std::string name =
        printable(use.module + (use.module.empty() || use.name.empty() ? "" : ".") + use.name);
    const auto [import, is_new] = imports_.try_emplace(name, next_import_);
    if (is_new) {
      program_.symbols.push_back({next_import_++, 1, engine::Symbol::Kind::imported_procedure, false, name});
      program_.linkage.imports.push_back({.name = name, .library = use.module, .stub = import->second});
    }
    program_.edges.push_back({use.source, import->second, use.kind});
  }

  engine::Index& program_;
  Address next_import_;
  std::unordered_map<std::string, const IndexedScript*> by_path_;
  std::unordered_map<std::string, const ScriptIndex::Module*> modules_;
  std::unordered_map<std::string, Address> imports_;
  std::set<std::string> libraries_;
};

}  // namespace

Address link(engine::Index& program, std::span<const IndexedScript> scripts, Address imports) {
  Linker linker(program, scripts, imports);
  for (const IndexedScript& script : scripts) linker.link(script, scripts.size() == 1);
  return linker.finish();
}

std::string path_beside(std::string_view path, std::string_view specifier) {
  const auto drop_last_part = [](std::string& text) {
    text.resize(text.find('/') == text.npos ? 0 : text.rfind('/'));
  };
  std::string result(path);
  drop_last_part(result);
  while (!specifier.empty()) {
    const std::string_view part = specifier.substr(0, specifier.find('/'));
    specifier.remove_prefix(std::min(part.size() + 1, specifier.size()));
    if (part == "..") {
      drop_last_part(result);
    } else if (part != "." && !part.empty()) {
      result.append(result.empty() ? "" : "/").append(part);
    }
  }
  return result;
}

}  // namespace rea::javascript
