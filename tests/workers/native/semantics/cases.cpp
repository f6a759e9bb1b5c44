#include "tests/workers/native/semantics/cases.h"

#include <fstream>

#include "workers/native/semantics/assembly.h"

namespace rea::native {
namespace {

void add_alternatives(TestCase start, std::string_view rest, std::vector<TestCase>& cases) {
  start.assembly += take_until(rest, "<");
  if (rest.empty()) return cases.push_back(start);
  const std::string all = std::string(take_until(rest, ">")) + "|";
  for (std::string_view choices = all; !choices.empty();) {
    TestCase longer = start;
    longer.assembly += take_until(choices, "|");
    add_alternatives(longer, rest, cases);
  }
}

TestCase with_options(std::string_view words) {
  TestCase options;
  while (!words.empty()) {
    std::string_view word = take_until(words, " ");
    options.is_float |= word == "float";
    options.uses_x87 |= word == "x87";
    if (take_prefix(word, "undefined=")) options.undefined_flags = word;
  }
  return options;
}

}  // namespace

std::vector<TestCase> read_cases(const std::string& name) {
  std::vector<TestCase> cases;
  std::ifstream file(CASES_FOLDER "/" + name + ".txt");
  TestCase options;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('[')) {
      options = with_options(std::string_view(line).substr(1, line.size() - 2));
    } else if (!line.empty() && !line.starts_with('#')) {
      add_alternatives(options, line, cases);
    }
  }
  return cases;
}

}  // namespace rea::native
