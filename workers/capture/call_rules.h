#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "workers/capture/plan.h"

namespace rea::capture {

// Whether the mounts would let the program connect to a socket in one of its read-only inputs.
enum class InputSockets : std::uint8_t { unreachable, reachable };

// What confines the program on this host.
struct Enforcement {
  bool namespaces = false;
  unsigned landlock_abi = 0;
  wire::CaptureNetwork network = wire::CaptureNetwork::NONE;
  InputSockets input_sockets = InputSockets::reachable;
};

using CallArguments = std::array<std::uint64_t, 6>;

// Every treatment but `absent` stops the caller for the tracer. Whatever is enforced there is
// decided from registers or carried out by the tracer itself, never from memory that another
// thread could change afterwards.
enum class Treatment : std::uint8_t {
  absent,          // ENOSYS, as on an older kernel, which programs know how to do without
  unsupported,     // EOPNOTSUPP, likewise
  forbidden,       // EPERM, and recorded
  no_network,      // ENETUNREACH, and recorded with its address
  socket,          // allowed by family
  own_process,     // `subject` must name a process of the program
  own_process_id,  // the same, after an argument that says what kind of id it is
  metadata,        // carried out by the tracer, on files that the program may write
  shim,            // a command shim asks for its route
  watch_address,   // allowed, and recorded
  watch_port,      // allowed; the address that it fills in may have a port that the kernel chose
  watch_path,      // allowed, and recorded if the sandbox refuses it or the path is a private one
  watch_lookup,    // the same, for a call that only asks about the path
};

// A test of the low 32 bits of an argument.
struct Condition {
  unsigned argument = 0;
  std::uint32_t value = 0;
  std::uint32_t mask = ~0U;
  bool equal = true;
};

struct CallRule {
  long number = 0;
  std::string_view name;
  Treatment treatment = Treatment::forbidden;
  int subject = -1;  // the argument that holds the path, address or pid
  int folder = -1;   // the descriptor that a path is relative to, or that stands in for one
  std::optional<Condition> when;
};

// The program's seccomp policy. Unknown software cannot be held to a short allowlist, so this names
// what reaches outside the sandbox, and calls newer than the list do not exist. The first rule that
// matches decides, an order that libseccomp cannot express.
class CallRules {
 public:
  CallRules(const Enforcement& enforcement, bool records_attempts, bool records_lookups = false);

  [[nodiscard]] const CallRule* find(long number, const CallArguments& arguments) const;

  // Puts the rules in force for this process and all that it starts.
  void install() const;

 private:
  std::vector<CallRule> rules_;
};

}  // namespace rea::capture
