#pragma once

#include <sys/syscall.h>  // IWYU pragma: export

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace rea {

// Holds when (argument `index` & mask) == value.
struct ArgumentIs {
  unsigned index = 0;
  std::uint64_t value = 0;
  std::uint64_t mask = ~std::uint64_t{0};
};

// A seccomp allowlist as plain data. A call that no rule names kills the process.
class SyscallPolicy {
 public:
  SyscallPolicy& allow(std::initializer_list<long> calls);
  SyscallPolicy& allow_if(long call, std::initializer_list<ArgumentIs> conditions);

  // Fails the calls with `error` instead of killing, for a library's harmless probe. A call that
  // any rule allows is not affected.
  SyscallPolicy& refuse(std::initializer_list<long> calls, int error);
  // The same for one use of a call. Either takes the place of an earlier refusal of that call.
  SyscallPolicy& refuse_if(long call, std::initializer_list<ArgumentIs> conditions, int error);

  // What every worker needs: memory that is never executable, its RPC socket, reading the
  // descriptors it holds, the clock, and ending itself. Opening a path fails with EACCES.
  static SyscallPolicy for_serving();

  SyscallPolicy& allow_threads();

  // Opening and listing beneath the folders that Landlock grants. Without Landlock this would reach
  // the whole file system, so confine() then refuses to run.
  SyscallPolicy& allow_opening_granted_paths();
  // What exec and the dynamic loader do, for a child that becomes a program of the host's. Landlock
  // decides which files it can run and load.
  SyscallPolicy& allow_starting_a_program();
  [[nodiscard]] bool needs_landlock() const { return needs_landlock_; }

  // Puts the filter in force, for good, on every thread.
  void install() const;

 private:
  struct Allowance {
    long call;
    std::vector<ArgumentIs> conditions;
  };
  struct Refusal {
    long call;
    int error;
    std::vector<ArgumentIs> conditions;
  };

  SyscallPolicy& allow_sanitizer_runtime();

  std::vector<Allowance> allowances_;
  std::vector<Refusal> refusals_;
  bool needs_landlock_ = false;
};

}  // namespace rea
