#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ipc/session_settings.h"

namespace rea {

// The host policy, the environment and the policy file, combined. Each member is named for its variable.
// Roots are canonical and other paths absolute; a path that is not set is empty. What only makes a ceiling or
// a grant is not here, but in Configuration::ceilings() and administrator_grant().
struct Settings {
  std::vector<std::string> evidence_roots;
  std::vector<std::string> investigation_input_roots;
  std::vector<std::string> reference_secret_patterns;

  bool artifact_integrity_continue_enabled = false;

  bool process_capture_enabled = false;
  bool process_allow_external_network = false;
  std::vector<std::string> process_executable_roots;

  std::string permission_project_root;
  std::string permission_project_store;
  std::string policy_file;
  std::string audit_log;
  bool audit_journal = false;

  AnalysisProvider analysis_provider = AnalysisProvider::automatic;
  std::string hopper_launcher_path = "/opt/hopper/bin/Hopper";
  std::string hopper_target_path;
  HopperTargetKind hopper_target_kind = HopperTargetKind::executable;
  std::vector<std::string> hopper_loader_args;

  McpToolset mcp_toolset = McpToolset::full;
  bool mcp_resource_links = true;

  std::optional<LogLevel> log_level;  // unset: info for a server, silent for a command
  std::string build_commit;

  std::string control_folder;  // where live servers keep their sockets
  std::string state_folder;    // ~/.rea/state; empty for a user without a home
  std::string home_folder;
};

}  // namespace rea
