#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ipc/launch.h"
#include "ipc/processor_use.h"
#include "ipc/shared/fd.h"

namespace rea {

struct Permit;

// What we ask the broker to start. It adds whatever would give the worker more than we have ourselves.
struct WorkerPlan {
  std::string kind;  // "artifact" runs rea-artifact-worker
  std::vector<std::string> arguments;
  // Borrowed. The worker finds them from first_inherited_descriptor on, before it confines itself,
  // which a folder needs for its Landlock rule. Files can follow later through Worker::lend.
  std::vector<int> descriptors;

  std::uint32_t output_folder = 0;  // the handle of the one that an extraction fills
  const Permit* permit = nullptr;   // of a capture
  // For a captured program. A variable without a value is inherited.
  std::vector<std::pair<std::string, std::optional<std::string>>> environment;
};

// A worker's process, which only its parent can end. Destroying it kills and reaps it.
class WorkerProcess {
 public:
  virtual ~WorkerProcess() = default;

  [[nodiscard]] virtual int pidfd() const = 0;  // readable once it has ended
  virtual void kill() = 0;
  [[nodiscard]] virtual std::optional<ExitStatus> status() const = 0;  // nothing while it runs
  [[nodiscard]] virtual ProcessorUse processor_use() const = 0;
};

struct LaunchedWorker {
  std::unique_ptr<WorkerProcess> process;
  Fd socket;
};

}  // namespace rea
