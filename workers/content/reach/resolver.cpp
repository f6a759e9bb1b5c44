#include "workers/content/reach/resolver.h"

#include <algorithm>
#include <utility>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"

namespace rea::content {
namespace {

using Manner = Reference::Manner;

bool has_gap(std::string_view path) {
  return path.find('*') != path.npos;
}

}  // namespace

Resolver::Resolver(Tree& tree, const Manifests& manifests) : tree_(tree), manifests_(manifests) {
  for (const auto& [file, manifest] : manifests) {
    for (const auto& [name, path] : manifest.commands)
      commands_.emplace(name, folder_of_file(file) + "/" + path);
  }
  for (FileId file = 0; file < tree.size(); ++file) {
    const std::string& place = tree.place_of(file);
    const std::size_t at = place.find("-packages/");
    if (at != place.npos && python_roots_.size() < 16) python_roots_.insert(place.substr(0, at + 9));
  }
}

FileIds Resolver::resolve(const Reference& reference, const Origin& origin) {
  origin_ = origin;
  const std::string& text = reference.text;
  // Unless much is at stake, a path that could be anywhere is not followed.
  if (!origin.is_thorough && text.starts_with(anything) && has_gap(file_name(text))) return {};
  if (reference.manner == Manner::command) {
    find_command(text);
  } else if (reference.manner != Manner::module) {
    find_path(text);
  } else if (reference.language == Language::javascript) {
    find_node_module(text);
  } else if (reference.language == Language::python) {
    find_python_module(text);
  } else {
    find_library(text);
  }
  // A gap in a module's name is filled by modules, not by whatever else lies there.
  if (reference.manner == Manner::module && has_gap(file_name(text)) && text.ends_with(anything)) {
    std::erase_if(found_, [&](FileId file) {
      return language_of(tree_.place_of(file), {}) != reference.language && !tree_[file].entry.is_program;
    });
  }
  return std::exchange(found_, {});
}

FileIds Resolver::task_lists(const Origin& origin) {
  origin_ = origin;
  if (origin.changes_folder) find("*/package.json");
  for (const std::string& folder : folders_above()) {
    if (found_.empty()) find(folder + "/package.json");
  }
  std::erase_if(found_, [&](FileId file) { return !manifests_.contains(file); });
  return std::exchange(found_, {});
}

void Resolver::find(std::string_view pattern) {
  if (is_one_of(file_name(pattern), {"", ".", ".."})) return;  // a folder
  const FileIds files =
      tree_.find(pattern, origin_.is_thorough ? Tree::Gaps::across_folders : Tree::Gaps::within_a_name);
  found_.insert(found_.end(), files.begin(), files.end());
}

std::string Resolver::folder_of_file(FileId file) const {
  return std::string(folder_of(tree_.place_of(file)));
}

std::vector<std::string> Resolver::folders_above() const {
  std::vector<std::string> folders{folder_of_file(origin_.file)};
  while (!folders.back().empty()) folders.emplace_back(folder_of(std::string(folders.back())));
  return folders;
}

// The working folder is not known. It is most often the script's own or the top of its package.
void Resolver::find_path(const std::string& path) {
  if (path.starts_with('/')) {
    find(path);
    if (!found_.empty() || has_gap(path)) return;
    // /bin and /usr/bin are one folder, and the system's root may lie anywhere in the package.
    const bool is_below_usr = path.starts_with("/usr/") && path.find('/', 5) != path.npos;
    if (path.find("/..") == path.npos) find("*" + path);
    if (found_.empty() && is_below_usr) find(path.substr(4));
  } else if (path.starts_with(anything)) {
    find(path);
  } else {
    for (const std::string& folder : folders_above()) find(folder + "/" + path);
    if (origin_.is_thorough && (found_.empty() || origin_.changes_folder)) find("*/" + path);
  }
}

void Resolver::find_command(const std::string& name) {
  for (const char* folder : {"*/bin/", "*/sbin/", "*/.bin/", "*/lib/udev/"}) find(folder + name);
  if (origin_.is_thorough && origin_.changes_search_path) find("*/" + name);
  const auto [first, last] = commands_.equal_range(name);
  for (auto command = first; command != last; ++command) find(command->second);
  // Windows looks in the working folder first.
  if (name.find('.') != name.npos && language_of(name, {}) != Language::unknown) find_path(name);
  for (const char* ending : {".cmd", ".bat", ".exe"})
    find(folder_of_file(origin_.file) + "/" + name + ending);
}

void Resolver::find_node_module(const std::string& specifier) {
  std::string path = specifier.substr(0, specifier.find('?'));
  if (path.starts_with("file://")) path.erase(0, 7);
  if (path.starts_with('/') || path.starts_with(anything)) return find_node_file(path);
  if (path == "." || path == ".." || path.starts_with("./") || path.starts_with("../")) {
    if (origin_.is_thorough && origin_.changes_folder && !has_gap(path)) find_node_file("*/" + path, false);
    // Code on a command line is relative to the working folder, which is the package's top.
    for (const std::string& folder : folders_above()) {
      find_node_file(folder + "/" + path);
      if (!found_.empty() || !origin_.is_thorough) break;
    }
    return;
  }
  const std::string name = path.substr(0, path.find('/', path.starts_with('@') ? path.find('/') + 1 : 0));
  const std::string subpath = path.starts_with('#') ? path : "." + path.substr(name.size());
  for (const std::string& folder : folders_above()) {
    for (const FileId file : tree_.find(folder + "/package.json")) {
      const auto manifest = manifests_.find(file);
      if (manifest != manifests_.end() && (path.starts_with('#') || manifest->second.name == name))
        find_node_export(file, subpath);
    }
    for (const FileId file : tree_.find(folder + "/node_modules/" + name + "/package.json"))
      find_node_export(file, subpath);
    find_node_file(folder + "/node_modules/" + path);
  }
}

void Resolver::find_node_file(const std::string& path, bool may_be_package) {
  const std::size_t before = found_.size();
  for (const char* ending : {"", ".js", ".json", ".node", ".cjs", ".mjs", ".ts"}) {
    if (!path.ends_with('.')) find(path + ending);
  }
  // A script hides the folder of its name, which comes into use when the script is taken away.
  const std::string script = std::string(file_name(path)) + ".js";
  const auto is_script = [&](FileId file) {
    return file_name(tree_[file].entry.path) == script && !tree_[file].entry.link_target;
  };
  if (!has_gap(path) && std::ranges::any_of(std::span(found_).subspan(before), is_script)) return;
  for (const char* index : {"/index.js", "/index.json", "/index.node", "/index.ts"}) find(path + index);
  // TypeScript imports a source by the name of its output.
  if (path.ends_with(".js") && found_.empty()) find(path.substr(0, path.size() - 2) + "ts");
  if (!may_be_package || has_gap(path)) return;
  for (const FileId file : tree_.find(path + "/package.json")) find_node_export(file, ".");
}

void Resolver::find_node_export(FileId file, const std::string& subpath) {
  const auto manifest = manifests_.find(file);
  if (manifest == manifests_.end()) return;
  const auto& exports = manifest->second.exports;
  const std::string folder = folder_of_file(file) + "/";
  const auto find_target = [&](const std::string& target) {
    // A private name may stand for another package.
    const bool is_package = subpath.starts_with('#') && target.find_first_of("#./") != 0;
    is_package ? find_node_module(target) : find_node_file(folder + target, false);
  };
  const auto [first, last] = exports.equal_range(subpath);
  for (auto entry = first; entry != last; ++entry) find_target(entry->second);
  for (auto [key, target] : manifest->second.export_patterns) {
    const std::size_t gap = key.find('*');
    if (!fits(subpath, key) || subpath.size() + 1 < key.size()) continue;
    if (const std::size_t at = target.find('*'); at != target.npos)
      target.replace(at, 1, subpath.substr(gap, subpath.size() + 1 - key.size()));
    find_target(target);
  }
}

void Resolver::find_python_module(const std::string& path) {
  if (path.starts_with('/')) {
    // A relative import, from a package that is already loaded.
    const std::size_t last_step = path.rfind("../");
    if (last_step == path.npos) return;  // no module's name, as in `python -m .`
    const std::size_t name = last_step + 3;
    find(path.substr(0, name) + "__init__.py");
    return find_python_module_in(path.substr(0, name), std::string_view(path).substr(name));
  }
  for (const std::string& folder : folders_above()) {
    // Inside a package, a bare name does not mean a neighbour, unless the file is run as a script.
    if (!origin_.is_thorough && !tree_.find(folder + "/__init__.py").empty()) continue;
    for (const char* layout : {"", "/src", "/lib"}) find_python_module_in(folder + layout, path);
  }
  for (const std::string& root : python_roots_) find_python_module_in(root, path);
  if (origin_.is_thorough && (origin_.changes_folder || origin_.changes_search_path))
    find_python_module_in("*", path);
}

// Importing a.b runs a as well. Bytecode and extension modules are loaded in place of a source.
void Resolver::find_python_module_in(const std::string& root, std::string_view path) {
  for (std::string module = root; !path.empty();) {
    const std::string name(path.substr(0, path.find('/')));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name.empty()) continue;
    const std::size_t before = found_.size();
    for (const char* ending : {".py", "/__init__.py", ".pyc", "/__init__.pyc", ".so", ".*.so", ".pyd"})
      find(module + "/" + name + ending);
    if (found_.size() > before) {
      find(module + "/__pycache__/" + name + ".*.pyc");
      find(module + "/" + name + "/__pycache__/__init__.*.pyc");
    }
    module += "/" + name;
  }
}

// Ruby's and Perl's search paths are set at will, so any folder called lib or perl may be on them.
void Resolver::find_library(const std::string& name) {
  for (const char* ending : {"", ".rb", ".pm", ".so"}) {
    if (name.starts_with('/') || name.starts_with(anything)) {
      find(name + ending);
      continue;
    }
    for (const std::string& folder : folders_above()) find(folder + "/" + name + ending);
    if (name.starts_with('.') || *ending == '\0') continue;
    for (const char* root : {"*/lib/", "*/perl*/", "*/ruby*/"}) find(root + name + ending);
  }
}

}  // namespace rea::content
