#pragma once

// Compares two decompilations of a function, so that a statement which did not change reads the same.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "ipc/content.h"

namespace rea::edits {

struct CodeLine {
  std::string text;
  // What it does, free of inferred types and of line numbers; `field(N)` is an offset in a record. If it is
  // empty, the text says that.
  std::string meaning;
  std::string remark;               // shown if the text alone would not tell two lines apart
  std::vector<std::string> traits;  // what any compiler would keep of it: calls, strings, constants and tests
};

using Words = std::set<std::string, std::less<>>;

struct Code {
  std::vector<CodeLine> lines;
  Words made_up_names;  // of variables and labels. The other build may have any other for the same thing.
};

struct CodeDiffOptions {
  bool is_whole = false;  // with more context, and with every line in which only offsets differ
  // If set, only a line with one of these traits is weighed.
  const Words* telling = nullptr;
};

struct CodeDiff {
  std::vector<content::Hunk> hunks;  // under the new build's names
  content::Appraisal appraisal;
};

CodeDiff compare_code(const Code& before, const Code& after, const CodeDiffOptions& options = {});

// Assembly, or other lines that are compared as they stand.
Code code_of_listing(std::string_view text);

}  // namespace rea::edits
