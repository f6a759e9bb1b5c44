#pragma once

#include <functional>
#include <string>
#include <vector>

#include "workers/session/catalog/fitting.h"
#include "workers/session/code/code_browser.h"

namespace rea::analysis {

enum class Need : std::uint8_t { nothing, decompiler, linkage };

// An analysis tool, less what all of them share: the target, `document`, availability and Evidence.
struct Tool {
  std::string name;
  std::string description;
  std::vector<Field> input;
  std::function<void(CodeBrowser&, JsonWriter&)> write;  // the result
  Need need = Need::nothing;
  bool in_core_toolset = false;
  bool is_destructive = false;
  Mutation mutation = Mutation::none;
  Cacheable is_cacheable = always_cacheable;
  bool states_traits = false;    // its Evidence carries the provider's DossierTraits
  std::vector<PagedList> pages;  // by default, one list if it has `offset` and `limit`
  Unshortened unshortened = Unshortened::drop;
  bool has_brief = false;
};

// For a tool whose answer can be large, and cannot always be paged.
Tool with_brief(Tool tool);

// An inspection reports one answer of the engine; a workflow composes several.
void add_inspection(Catalog& catalog, Tool tool);
void add_workflow(Catalog& catalog, Tool tool);

// For a question that the provider could settle.
OpenQuestion open_question(std::string question, std::string domain, std::string tool, std::string how);

}  // namespace rea::analysis
