#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "broker/authority.h"
#include "broker/launch/worker_process.h"

namespace rea::broker {

// All that a captured program can reach. None of it is the session's to say.
struct CaptureSite {
  Scope scope;  // canonical; the working directory is the first root, if there are any
  Fd executable;
  std::vector<Fd> roots;
  std::vector<std::string> executable_roots;
  std::vector<std::string> hidden_paths;
  std::string temporary_folder;
  std::vector<std::pair<std::string, std::string>> environment;
  std::vector<std::pair<std::string, Fd>> inputs;  // read-only
};

// The host's, canonical. `tmpdir` is TMPDIR, or null.
std::string temporary_folder(const char* tmpdir);

// With no environment yet. Throws process_capture_failed for a program or folder that cannot serve.
CaptureSite site_of(const Permit& permit, const Authority& authority, const char* tmpdir);

// Lets the program read a target. Throws process_capture_failed if that would show it too much.
void add_input(CaptureSite& site, const Permit& target);

// `plan` is the session's wire::CapturePlan. The worker gets a copy in which `site` has the last word.
WorkerRecipe capture_recipe(CaptureSite site, std::string_view plan, Fd stop);

}  // namespace rea::broker
