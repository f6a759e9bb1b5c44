#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "workers/native/decompile/calling_convention.h"
#include "workers/native/program.h"

namespace rea::native {

// What has been learned of how a program's functions are called. Any thread may use it. It goes by the depth
// of calls that was followed, so that an answer does not depend on what was asked before it.
class InferredSignatures {
 public:
  // Each callee that was asked about, in order, and the answer.
  using Premises = std::vector<std::pair<const Function*, const Signature*>>;

  struct Inference {
    std::optional<Signature> signature;
    Premises premises;
  };
  using ByDepth = std::map<unsigned, std::shared_ptr<const Inference>>;

  [[nodiscard]] ByDepth of(const Function& function) {
    const std::scoped_lock lock(mutex_);
    return known_[function.start];
  }

  // Gives the one that is kept, which is another thread's if that came first.
  const Inference& add(const Function& function, unsigned depth, std::shared_ptr<const Inference> inference) {
    const std::scoped_lock lock(mutex_);
    return *known_[function.start].try_emplace(depth, std::move(inference)).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<Address, ByDepth> known_;
};

}  // namespace rea::native
