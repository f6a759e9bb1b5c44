#pragma once

#include <cstddef>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "broker/supervisor/supervisor.h"
#include "ipc/binary_summary.h"

namespace rea::analysis {

// Hands out fresh native workers, on any thread.
class NativeWorkers {
 public:
  NativeWorkers(Supervisor& supervisor, const Cancellation& cancellation);
  ~NativeWorkers();

  // Starts workers in the background until `count` are waiting to be taken.
  void start_ahead(std::size_t count);
  std::unique_ptr<Worker> take(const Cancellation& cancellation);

 private:
  Supervisor& supervisor_;
  const Cancellation& cancellation_;
  std::mutex mutex_;
  std::deque<std::future<std::unique_ptr<Worker>>> started_;
};

// One ELF, Mach-O or PE file in a native worker of its own, for comparing builds. Use it from one
// thread at a time; two of them work side by side. A file that cannot be parsed throws a Failure.
class NativeBinary {
 public:
  // `descriptor` is a regular or memory file, and is only borrowed. Nothing is disassembled yet.
  NativeBinary(NativeWorkers& workers, int descriptor, const Cancellation& cancellation);
  NativeBinary(const NativeBinary&) = delete;
  NativeBinary& operator=(const NativeBinary&) = delete;
  ~NativeBinary();

  // The architecture of each slice; only a universal Mach-O has more than one.
  [[nodiscard]] const std::vector<std::string>& slices() const;

  // Everything but `functions` and `strings`: quick, and enough to prove that only noise differs.
  BinarySummary outline(std::size_t slice = 0);
  BinarySummary summary(std::size_t slice = 0);

  // The function at `address` as lines with no address in them, fit for a line diff: labels
  // (".L3:") and instructions, without padding.
  std::vector<std::string> assembly(Address address, std::size_t slice = 0);

  // Ends the worker without waiting for it. Nothing more can be asked.
  void dismiss();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rea::analysis
