#include <fmt/core.h>

#include "broker/operations/session/identity.h"
#include "broker/supervisor/supervisor.h"
#include "cli/setup/commands.h"
#include "cli/setup/registration.h"
#include "cli/setup/skill.h"
#include "cli/setup/user_file.h"
#include "ipc/json.h"
#include "ipc/text.h"

namespace rea::cli {
namespace {

// One file to write.
struct Action {
  std::string client;  // empty for the skill
  std::string path;
  std::string detail;
  std::optional<std::string> before;
  std::string after;
};

class Setup {
 public:
  explicit Setup(const std::string& home) {
    const std::string hopper = find_hopper();
    for (const Client& client : installed_clients(home)) plan_client(client, hopper);
    plan_skill(skill_path(home));
  }

  // What stands in the way. It is found before anything is written.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  [[nodiscard]] bool has_work() const { return !actions_.empty(); }

  [[nodiscard]] std::string question() const {
    std::string text = "REA will make these changes, keeping each old file as FILE.rea.backup:\n";
    for (const Action& action : actions_)
      text += fmt::format("  {}\n    {}\n", printable(action.path), printable(action.detail));
    return text + "Go ahead?";
  }

  // Stops at the first failure.
  void apply() {
    for (const Action& action : actions_) {
      const Replacement done = replace_with_backup(action.path, action.before, action.after);
      if (!action.client.empty()) record(action.client, done);
      obstacle_ = done.detail;
      if (!obstacle_.empty()) return;
      applied_.push_back(action.client.empty() ? "installed_skill" : "configured_" + action.client);
    }
  }

  [[nodiscard]] Json report() const {
    Json planned = Json::array();
    for (const Action& action : actions_) {
      planned.push_back({{"kind", action.client.empty() ? "install_skill" : "configure_client"},
                         {"target", action.path},
                         {"detail", action.detail},
                         {"external", false}});
    }
    return {{"plannedActions", planned}, {"appliedActions", applied_}, {"clients", clients_}};
  }

 private:
  void plan_client(const Client& client, const std::string& hopper) {
    clients_[client.name]["status"] = "skipped";
    if (client.config_path.empty()) return;
    const Registration registration(client);
    try {
      std::string after = registration.with_entry(hopper);
      if (after == registration.bytes) {
        clients_[client.name]["status"] = "unchanged";
        return;
      }
      const std::string detail = fmt::format("Have {} start `{} mcp`{}.", client.name, executable_path(),
                                             hopper.empty() ? "" : " and tell it where Hopper is");
      actions_.push_back({client.name, client.config_path, detail, registration.bytes, std::move(after)});
    } catch (const ConfigError& fault) {
      record(client.name, {.failed_step = "readback"});
      refuse(client.config_path, fault);
    }
  }

  void plan_skill(const std::string& path) {
    try {
      const auto present = read_user_file(path);
      if (present != skill_text())
        actions_.push_back({"", path, "Install the agent skill.", present, skill_text()});
    } catch (const ConfigError& fault) {
      refuse(path, fault);
    }
  }

  void refuse(const std::string& path, const ConfigError& fault) {
    if (!obstacle_.empty()) return;
    obstacle_ = fmt::format("Nothing was changed: {} {}. Correct it, then run `rea setup` again.", path,
                            fault.what());
  }

  void record(const std::string& client, const Replacement& done) {
    Json& entry = clients_[client];
    entry["status"] = done.failed_step.empty() ? "configured" : "failed";
    if (!done.backup_path.empty()) entry["backupPath"] = done.backup_path;
    if (!done.failed_step.empty()) entry["reason"] = done.failed_step;
  }

  std::vector<Action> actions_;
  std::vector<std::string> applied_;
  Json clients_ = Json::object();
  std::string obstacle_;
};

}  // namespace

Outcome setup(const LocalCall& call) {
  Setup plan(home_folder());
  Confirmation answer = Confirmation::given;
  if (plan.obstacle().empty() && plan.has_work()) {
    answer = call.confirm_unless_yes(plan.question());
    if (answer == Confirmation::given) {
      call.cancellation.commit();
      plan.apply();
    }
  }

  Json report = plan.report();
  report["doctor"] = diagnose(call);
  const auto conclude = [&](std::string_view status, std::string_view remedy) {
    report["status"] = status;
    if (!remedy.empty()) report["remediation"] = remedy;
    return Outcome{.value = CanonicalJson(report), .exit_code = status == "ready" ? 0 : 1};
  };
  if (!plan.obstacle().empty()) return conclude("needs_human", plan.obstacle());
  if (answer != Confirmation::given) {
    return conclude(answer == Confirmation::declined ? "planned" : "needs_confirmation",
                    "Nothing was changed. Run `rea setup --yes` to carry out the plan.");
  }
  if (report["doctor"]["healthy"] != true)
    return conclude("needs_human", "Run `rea doctor` and follow its advice.");
  return conclude("ready", "");
}

}  // namespace rea::cli
