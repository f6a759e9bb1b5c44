#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "ipc/shared/fd.h"
#include "workers/capture/call_rules.h"
#include "workers/capture/view.h"

namespace rea::capture {

struct Pty {
  // In UTF-8, cooked, with echo. The master does not block.
  static Pty open(std::uint16_t columns, std::uint16_t rows);
  [[nodiscard]] bool resize(std::uint16_t columns, std::uint16_t rows) const;

  Fd master;
  Fd slave;  // kept open, so that the terminal outlives whichever processes close it
};

// The program's first process: confined and traced, and held just before it executes.
class Target {
 public:
  Target(Plan plan, const Pty& pty, const std::string& working_directory,
         std::vector<std::string> environment, const PathGrants& grants, Tcp tcp, const CallRules& rules);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int handle() const { return pidfd_.get(); }

  // The path by which the program is executed.
  [[nodiscard]] const std::string& path() const { return path_; }

  void release();

  // For a target that ended without executing: throws why.
  [[noreturn]] void throw_start_failure() const;

 private:
  pid_t pid_ = 0;
  std::string path_;
  Fd pidfd_;
  Fd channel_;
};

}  // namespace rea::capture
