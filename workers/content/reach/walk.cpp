#include "workers/content/reach/walk.h"

#include <algorithm>
#include <array>
#include <deque>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/pattern.h"
#include "workers/content/reach/resolver.h"
#include "workers/content/roles.h"

namespace rea::content {
namespace {

using Manner = Reference::Manner;

constexpr std::size_t most_tasks = 1000;

// Something to follow: what a file refers to, or one thing that a manifest starts.
struct Step {
  FileId file = 0;
  Language language = Language::unknown;
  std::optional<Reference> start;
};

bool assigns_a_literal(std::string_view python, std::string_view name) {
  static const Pattern assignment(
      R"((?m)^(\w+) *(?::[^=\n]*)?= *(?:"[^"\n]*"|'[^'\n]*'|\([\w, "'.]*\))[ \r]*(?:#.*)?$)");
  std::string_view rest = python;
  for (std::string assigned; assignment.take_next(rest, &assigned);) {
    if (assigned == name) return true;
  }
  return false;
}

class Walk {
 public:
  Walk(Tree& tree, const std::vector<std::string>& places, ReferenceCache& cache)
      : tree_(tree), cache_(cache), uses_(tree.size()) {
    for (FileId file = 0; file < tree.size(); ++file) {
      uses_[file].role = tree[file].entry.is_record ? Role::data : role_of(places[file]);
      if (tree[file].entry.is_record) continue;
      begin_at_hook(file, places[file]);
      begin_at_manifest(file);
      begin_at_frozen_scripts(file);
      // Any code may be loaded by someone, so what it loads is code too.
      if (is_code(uses_[file].role)) queue(Trigger::imported).push_back({file, language_of_file(file)});
    }
  }

  // The strongest trigger goes first, so that each file is followed once.
  std::vector<Use> run() && {
    Resolver resolver(tree_, manifests_);
    try {
      begin_at_attributes(resolver);
      for (trigger_ = last_trigger; trigger_ != Trigger::none;
           trigger_ = Trigger(static_cast<int>(trigger_) - 1)) {
        for (std::deque<Step>& steps = queue(trigger_); !steps.empty(); steps.pop_front())
          take(resolver, steps.front());
      }
    } catch (const Tree::Exhausted&) {
      reach_everything(std::nullopt);
    }
    for (Use& use : uses_) {
      use.is_disguised = use.runs >= Trigger::imported && !is_code(use.role);
      if (use.is_disguised) use.role = Role::code;
    }
    return std::move(uses_);
  }

 private:
  std::deque<Step>& queue(Trigger trigger) { return queues_.at(static_cast<std::size_t>(trigger)); }

  [[nodiscard]] Language language_of_file(FileId file) const {
    return language_of(tree_.place_of(file), tree_[file].bytes.value_or(""));
  }

  [[nodiscard]] bool is_runnable(FileId file) const {
    const Language language = language_of_file(file);
    return (language != Language::unknown && language != Language::markup) || tree_[file].entry.is_program;
  }

  [[nodiscard]] bool is_text(FileId file) const {
    return tree_[file].bytes.value_or("").substr(0, 64).find('\0') == std::string_view::npos;
  }

  void begin_at_hook(FileId file, const std::string& place) {
    const Hook* hook = find_hook(tree_[file].entry.path, place);
    if (hook == nullptr) return;
    const bool is_automatic = hook->is_automatic(tree_[file].bytes);
    const Trigger trigger = is_automatic ? Trigger::unasked : hook->trigger;
    uses_[file].runs = trigger;
    Language language = language_of_file(file);
    if (language == Language::unknown) language = language_of_scriptlet(file);
    if (language == Language::unknown) language = hook->language;
    if (hook->language == Language::python) loaded_at_startup_.insert(file);
    // What a link in a hook's place leads to is the hook.
    const bool is_link = tree_[file].entry.link_target.has_value();
    queue(is_link || is_automatic ? trigger : hook->passes_on.value_or(trigger)).push_back({file, language});
  }

  // An RPM names the interpreter of a scriptlet beside it.
  Language language_of_scriptlet(FileId file) {
    if (!tree_[file].entry.path.starts_with("RPM/")) return Language::unknown;
    const FileIds named = tree_.find(tree_.place_of(file) + ".interpreter");
    std::string_view command = named.empty() ? "" : tree_[named.front()].bytes.value_or("");
    return language_run_by(take_line(command));
  }

  void begin_at_manifest(FileId file) {
    const PackageFile& source = tree_[file];
    if (!is_manifest(source.entry.path)) return;
    Use& use = uses_[file];
    const bool is_example = use.role == Role::test || use.role == Role::documentation;
    use.is_manifest = true;
    if (!is_example) use.role = Role::data;
    if (source.entry.link_target) {
      // Its target is read as a manifest, under a name that says nothing of the kind.
      return queue(Trigger::installation).push_back({file});
    }
    std::optional<Manifest> manifest = read_manifest(source.entry.path, source.bytes.value_or(""));
    if (!manifest) return;
    for (const auto& [trigger, reference] : manifest->starts) {
      if (!is_example || trigger >= Trigger::unasked)
        queue(trigger).push_back({file, reference.language, reference});
    }
    manifests_.emplace(file, std::move(*manifest));
  }

  // A PyInstaller program runs the scripts that its table lists. Those of PyInstaller itself say nothing of
  // it.
  void begin_at_frozen_scripts(FileId file) {
    if (file_name(tree_.place_of(file)) != "[table of contents]") return;
    for (std::string_view table = tree_[file].bytes.value_or(""); !table.empty();) {
      const std::string_view line = take_line(table);
      if (!line.starts_with("script ") || line.starts_with("script pyi")) continue;
      const std::string name(line.substr(line.find(' ') + 1));
      queue(Trigger::entry_point)
          .push_back({file, Language::unknown, Reference{Manner::script, "./" + name + "/" + name + ".pyc"}});
    }
  }

  // setuptools imports a module for an attribute only if it cannot read the value from the source.
  void begin_at_attributes(Resolver& resolver) {
    for (const auto& [file, manifest] : manifests_) {
      for (const auto& [module, attribute] : manifest.attributes) {
        const Reference reference{Manner::module, module, Language::python};
        const auto spells_it_out = [&, &name = attribute](FileId source) {
          const std::string_view text = tree_[source].bytes.value_or("");
          tree_.spend(text.size() / 32);
          return assigns_a_literal(text, name);
        };
        if (std::ranges::none_of(resolver.resolve(reference, {file}), spells_it_out))
          queue(Trigger::installation).push_back({file, Language::python, reference});
      }
    }
  }

  void take(Resolver& resolver, const Step& step) {
    const PackageFile& file = tree_[step.file];
    const std::string& place = tree_.place_of(step.file);
    if (step.start && step.start->manner == Manner::code)
      return follow(resolver, step.file, find_references(step.start->text, step.language, place));
    if (step.start) {
      // A manifest means exactly the path that it gives.
      Reference declared = *step.start;
      if (declared.text.starts_with("./")) declared.text = "/" + place + "/." + declared.text;
      follow_code(resolver, {step.file}, declared);
      return;
    }
    if (!followed_.emplace(step.file, step.language).second) return;
    if (file.entry.link_target) return run_at(tree_.target_of(step.file), step);
    if (uses_[step.file].runs >= trigger_) run_at(place + "/*", step);  // the members of an archive
    if (file.entry.is_program) return follow_libraries(step.file);
    if (step.language == Language::unknown) return;
    if (!file.bytes) {
      if (is_thorough() && tree_.find(place + "/*", Tree::Gaps::across_folders).empty())
        reach_everything(step.file);
      return;
    }
    follow(resolver, step.file, references_of(step.file, step.language));
  }

  const References& references_of(FileId file, Language language) {
    const std::string_view text = tree_[file].bytes.value_or("");
    const Scrutiny scrutiny = is_thorough() ? Scrutiny::thorough : Scrutiny::routine;
    const auto [cached, is_new] = cache_.try_emplace({text.data(), tree_.place_of(file), language, scrutiny});
    if (is_new) cached->second = find_references(text, language, tree_.place_of(file), scrutiny);
    return cached->second;
  }

  // The file at `pattern`, or all that a folder there holds.
  void run_at(const std::string& pattern, const Step& from) {
    FileIds files = tree_.find(pattern, Tree::Gaps::across_folders);
    if (files.empty() && is_thorough()) files = tree_.find(pattern + "/*");
    for (const FileId file : files) {
      if (uses_[from.file].runs >= trigger_ || uses_[from.file].is_manifest)
        run(file, from.file, from.language);
    }
  }

  [[nodiscard]] bool is_thorough() const { return trigger_ >= Trigger::unasked; }

  void follow(Resolver& resolver, FileId from, const References& references) {
    const Resolver::Origin origin{from, is_thorough(), references.changes_folder,
                                  references.changes_search_path};
    for (const Reference& reference : references.found) {
      if (reference.manner == Manner::task) {
        for (const FileId manifest : resolver.task_lists(origin)) run_tasks(manifest, reference.text);
      } else if (reference.manner == Manner::placed) {
        for (const FileId file : is_thorough() ? resolver.resolve(reference, origin) : FileIds())
          place(file, from);
      } else if (reference.manner == Manner::read || reference.manner == Manner::mention) {
        follow_data(resolver, origin, references, reference, references.spawns_unknown);
      } else {
        for (const FileId file : follow_code(resolver, origin, reference)) {
          if (trigger_ == Trigger::installation && reference.manner == Manner::module &&
              reference.language == language_of_file(from))
            share_commands(resolver, from, file, reference.language);
        }
      }
    }
  }

  // One module may name a command, and another run it.
  void share_commands(Resolver& resolver, FileId importer, FileId module, Language language) {
    importers_[module].push_back(importer);
    if (references_of(importer, language).spawns_unknown) follow_names(resolver, module, language);
    if (!references_of(module, language).spawns_unknown && !can_hand_on_commands_.contains(module)) return;
    for (FileIds pending{importer}; !pending.empty();) {
      const FileId file = pending.back();
      pending.pop_back();
      if (!can_hand_on_commands_.insert(file).second) continue;
      follow_names(resolver, file, language);
      pending.insert(pending.end(), importers_[file].begin(), importers_[file].end());
    }
  }

  void follow_names(Resolver& resolver, FileId file, Language language) {
    const References& script = references_of(file, language);
    if (script.spawns_unknown || !names_followed_.insert(file).second) return;
    for (const Reference& reference : script.found) {
      if (reference.manner == Manner::mention)
        follow_data(resolver, {file, true, script.changes_folder}, script, reference, true);
    }
  }

  void place(FileId file, FileId via) {
    if (uses_[file].runs >= Trigger::unasked || tree_[file].entry.is_program) return;
    uses_[file].runs = Trigger::unasked;
    uses_[file].via = via;
    const Language language = language_of_file(file);
    queue(Trigger::unasked)
        .push_back({file, language == Language::unknown ? Language::configuration : language});
  }

  // What a start-up hook of Python imports runs with every interpreter, and so does what that always imports.
  void load_at_startup(FileId file) {
    if (!loaded_at_startup_.insert(file).second) return;
    for (const std::string& module : references_of(file, Language::python).imports_at_top)
      queue(Trigger::unasked)
          .push_back({file, Language::python, Reference{Manner::module, module, Language::python}});
  }

  // Gives the scripts that the reference is sure to mean.
  FileIds follow_code(Resolver& resolver, const Resolver::Origin& origin, const Reference& reference) {
    FileIds scripts;
    const bool is_guess = file_name(reference.text).find('*') != std::string::npos && origin.is_thorough;
    for (const FileId file : resolver.resolve(reference, origin)) {
      // A gap in a path that is run is filled by what could be run.
      const bool is_plain_code = is_code(uses_[file].role) &&
                                 file_name(tree_.place_of(file)).find('.') == std::string::npos &&
                                 is_text(file);
      if (is_guess && reference.text.ends_with(anything) && !is_runnable(file) && !is_plain_code) continue;
      if (reference.manner == Manner::module && tree_.place_of(file).ends_with(".json")) {
        uses_[file].read = std::max(uses_[file].read, trigger_);
      } else {
        run(file, origin.file, reference.language, is_guess);
        if (is_guess || tree_[file].entry.is_program) continue;
        scripts.push_back(file);
        if (trigger_ == Trigger::unasked && loaded_at_startup_.contains(origin.file) &&
            reference.language == Language::python)
          load_at_startup(file);
      }
    }
    return scripts;
  }

  // A script that runs what REA could not work out may run whatever it names.
  void follow_data(Resolver& resolver, const Resolver::Origin& origin, const References& script,
                   const Reference& reference, bool spawns_unknown) {
    const bool is_read = reference.manner == Manner::read;
    const bool may_run_names = is_thorough() && (spawns_unknown || script.can_spawn || script.loads_unknown);
    if (may_run_names && !is_read && reference.text.find(' ') != std::string::npos) {
      References commands;
      read_shell(commands, reference.text, Scrutiny::routine);
      std::erase_if(commands.found, [](const Reference& inner) { return inner.manner >= Manner::code; });
      follow(resolver, origin.file, commands);
    }
    // Nearly every string of a program comes here, and a plain word is no path.
    if (!is_read && !may_run_names && reference.text.find_first_of("./") == std::string::npos) return;
    const bool is_evaluated = script.evaluates_unknown && (is_read || script.reads_unknown);
    // A gap in a mere mention is no reason to search the whole package.
    if (!is_read && reference.text.starts_with(anything) &&
        file_name(reference.text).find('*') != std::string::npos)
      return;
    for (const FileId file :
         resolver.resolve(reference, {origin.file, is_read && is_thorough(), origin.changes_folder})) {
      Use& use = uses_[file];
      use.read = std::max(use.read, is_read ? trigger_ : std::min(trigger_, Trigger::imported));
      if ((is_prose(use.role) && !is_runnable(file)) || use.is_manifest || file == origin.file) continue;
      if (is_evaluated || (is_read ? is_thorough() && spawns_unknown && !is_runnable(file)
                                   : is_runnable(file) && (may_run_names || script.loads_unknown))) {
        run(file, origin.file, Language::unknown, true);
      }
    }
  }

  void run_tasks(FileId file, const std::string& pattern) {
    for (const char* stage : {"pre", "", "post"}) run_tasks_named(file, stage + pattern);
  }

  void run_tasks_named(FileId file, const std::string& pattern) {
    Tasks& reached = uses_[file].tasks;
    const Manifest::Table& tasks = manifests_.at(file).tasks;
    const std::string prefix = pattern.substr(0, pattern.find('*'));
    for (auto task = tasks.lower_bound(prefix); task != tasks.end() && task->first.starts_with(prefix);
         ++task) {
      const auto& [name, command] = *task;
      tree_.spend(1);
      if (!fits(name, pattern)) continue;
      if (reached.size() == most_tasks || name.size() > max_line_bytes) throw Tree::Exhausted();
      if (reached.emplace(name, trigger_).second)
        queue(trigger_).push_back({file, Language::shell, Reference{Manner::code, command}});
    }
  }

  // A program that an installer runs brings the package's libraries with it.
  void follow_libraries(FileId program) {
    static const Pattern library(R"(lib[\w+-][\w.+-]*\.(?:so(?:\.\d+)*|dylib)\x00)");
    if (trigger_ != Trigger::installation) return;
    const auto load = [&](std::string_view name) {
      for (const FileId file : tree_.find("*/" + std::string(name))) run(file, program, Language::unknown);
    };
    if (!tree_[program].bytes) return load("lib*.so*");
    library.each_match(*tree_[program].bytes, [&](std::string_view name) {
      load(name.substr(0, name.size() - 1));
      return true;
    });
  }

  void run(FileId file, FileId via, Language language, bool is_guess = false) {
    // A script that a hook starts runs unasked. A daemon, or a library that the script loads, is ordinary
    // code.
    const bool is_from_hook = trigger_ == Trigger::unasked && !tree_[file].entry.link_target;
    const Trigger onward = is_from_hook ? Trigger::entry_point : trigger_;
    const Trigger trigger = tree_[file].entry.is_program ? onward : trigger_;
    Use& use = uses_[file];
    is_guess |= uses_[via].is_guess;
    if (trigger > use.runs || (trigger == use.runs && use.is_guess && !is_guess)) {
      use.runs = trigger;
      use.is_guess = is_guess;
      if (via != file) use.via = via;
    }
    if (language == Language::unknown) language = language_of_file(file);
    // The kernel hands a file without a "#!" line to the shell.
    if (language == Language::unknown && is_thorough() && is_text(file) && !is_guess)
      language = Language::shell;
    if (!followed_.contains({file, language})) queue(onward).push_back({file, language});
  }

  // What cannot be followed may lead anywhere.
  void reach_everything(std::optional<FileId> via) {
    for (Use& use : uses_) {
      if (use.runs >= trigger_) continue;
      use.runs = trigger_;
      use.via = via;
      use.is_guess = true;
    }
  }

  Tree& tree_;
  ReferenceCache& cache_;
  std::vector<Use> uses_;
  Manifests manifests_;
  std::array<std::deque<Step>, static_cast<std::size_t>(last_trigger) + 1> queues_;
  std::set<std::pair<FileId, Language>> followed_;
  std::map<FileId, FileIds> importers_;    // among the modules that run on installation
  std::set<FileId> can_hand_on_commands_;  // they lead to a module that runs what it is given
  std::set<FileId> names_followed_;
  std::set<FileId> loaded_at_startup_;
  Trigger trigger_ = last_trigger;
};

}  // namespace

std::vector<Use> walk(Tree& tree, const std::vector<std::string>& places, ReferenceCache& cache) {
  return Walk(tree, places, cache).run();
}

}  // namespace rea::content
