#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "policy/scope.h"
#include "policy/setting_layer.h"
#include "policy/settings.h"

namespace rea {

// The variables that make up one capability's ceiling; empty where it has no such part.
struct CeilingSpec {
  Capability capability = Capability::target_read;
  std::string_view roots;
  std::string_view enabled;
  std::string_view executables;
  std::string_view environment_names;
  std::string_view external_network;

  [[nodiscard]] std::vector<std::string_view> variables() const;
};

const CeilingSpec& ceiling_spec(Capability capability);

// One reading of the environment and the policy file that it names. Never changes.
class Configuration {
 public:
  enum class Spelling : std::uint8_t { canonical, as_written };

  // Throws configuration_invalid, but not for a broken policy file or a missing root: see below.
  explicit Configuration(const char* const* environment);

  // With the policy file as it is now. The environment's roots stay as they were first resolved, so
  // that moving a link cannot raise the maximum.
  [[nodiscard]] Configuration reread() const;

  [[nodiscard]] const std::shared_ptr<const Settings>& settings() const { return settings_; }
  [[nodiscard]] std::vector<Scope> ceilings(Spelling spelling = Spelling::canonical) const;
  [[nodiscard]] std::vector<std::string> own_paths() const;
  // The links through which the settings lead to those.
  [[nodiscard]] std::vector<std::string> links_to_own_paths() const;

  // Null if that place does not set the variable.
  [[nodiscard]] const SettingValue* in_environment(std::string_view variable) const;
  [[nodiscard]] const SettingValue* in_file(std::string_view variable) const;

  // Where the parts of a ceiling were set.
  [[nodiscard]] std::vector<std::string> origins(Capability capability) const;

  // Each throws configuration_invalid if the policy file is broken; the last two also if a root of
  // that ceiling, or of any, does not exist.
  void require_policy_file() const;
  void require_sound(Capability capability) const;
  void require_sound() const;

 private:
  void read_file_and_combine();
  [[nodiscard]] std::vector<std::string> own_paths_as_set() const;

  SettingLayer environment_;
  SettingLayer file_;
  std::optional<Error> file_problem_;
  SettingLayer combined_;
  std::string home_;
  std::shared_ptr<const Settings> settings_;
};

// Whether a capability's ceiling comes with its administrator grant.
bool is_auto_granted(const Settings& settings, Capability capability);

// Where the servers of a user keep their control sockets, unless REA_CONTROL_FOLDER moves them.
std::string default_control_folder(unsigned uid);

}  // namespace rea
