#include "workers/session/code/languages.h"

#include <algorithm>
#include <string>
#include <vector>

#include "ipc/shared/text.h"

namespace rea::analysis {
namespace {

using Texts = std::vector<std::string_view>;

struct Language {
  std::string_view name;  // as in workers/code/languages.cpp
  Texts formats;
  Texts file_suffixes;
  Texts package_suffixes;
};

const std::vector<Language>& languages() {
  static const std::vector<Language> all{
      {script_language, {"javascript"}, {".js", ".mjs", ".cjs", ".jsx"}, {".asar", ".vsix", ".xpi"}},
      {"java",
       {"java-class", "dex"},
       {".class", ".dex"},
       {".jar", ".war", ".ear", ".aar", ".apk", ".aab", ".jmod"}},
      {"dotnet", {"dotnet"}, {}, {".nupkg"}},
      {"wasm", {"wasm"}, {".wasm"}, {}},
      {"python", {"pyc"}, {".pyc"}, {}},
  };
  return all;
}

std::string_view language_by_suffix(std::string_view path, Texts Language::* suffixes) {
  const std::string lower = ascii_lower(path);
  for (const Language& language : languages()) {
    if (std::ranges::any_of(language.*suffixes,
                            [&](std::string_view suffix) { return lower.ends_with(suffix); }))
      return language.name;
  }
  return {};
}

}  // namespace

std::string_view language_of_path(std::string_view path) {
  return language_by_suffix(path, &Language::file_suffixes);
}

std::string_view language_of_format(std::string_view format) {
  for (const Language& language : languages()) {
    if (std::ranges::find(language.formats, format) != language.formats.end()) return language.name;
  }
  return {};
}

std::string_view language_of_package(std::string_view name) {
  return language_by_suffix(name, &Language::package_suffixes);
}

}  // namespace rea::analysis
