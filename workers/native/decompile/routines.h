#pragma once

#include "workers/native/decompile/callers.h"
#include "workers/native/decompile/inferred_signatures.h"
#include "workers/native/decompile/routine.h"

namespace rea::native {

// Which callees are analysed to learn their signatures. The arguments of any other are guessed at the call.
struct CalleeReach {
  unsigned depth = 4;  // for an argument that is only passed on
  std::uint64_t most_bytes = UINT64_MAX;
};

// Takes a program's functions through the decompiler, and remembers their signatures.
class Routines final : private Callees {
 public:
  // The machine must have semantics.
  Routines(const Program& program, std::unique_ptr<Semantics> semantics, CalleeReach reach = {},
           std::size_t thread = 0);
  // For another of the program's threads. The two share what they learn.
  Routines(const Routines& first, std::size_t thread);

  // Ready to be written. `wanted` has the registers that callers are known to read. Throws GiveUp.
  std::unique_ptr<Routine> analyse(const Function& function, ir::Bits wanted = 0);
  // Likewise, but no callee is looked into.
  std::unique_ptr<Routine> analyse_alone(const Function& function);

 private:
  const Signature* signature_of(const Function& function, unsigned depth);
  const InferredSignatures::Inference& inference_of(const Function& function, unsigned depth);
  std::optional<Signature> infer(const Function& function, unsigned depth);
  std::unique_ptr<Routine> analyse(const Function& function, unsigned depth, bool asks_all, ir::Bits wanted);
  const Signature* declared(std::string_view name, const CallingConvention& convention) override;
  const Signature* inferred(const Function& function, unsigned depth) override;
  std::size_t usual_arguments(Address import, const CallingConvention& convention) override;
  [[nodiscard]] const CallingConvention& convention_for(const Function& function) const;

  const Program& program_;
  CalleeReach reach_;
  std::unique_ptr<Semantics> semantics_;
  CallingConvention native_;
  CallingConvention go_;
  std::map<std::string, std::optional<Signature>, std::less<>> declared_;
  std::shared_ptr<InferredSignatures> inferred_ = std::make_shared<InferredSignatures>();
  std::size_t thread_;
  InferredSignatures::Premises premises_;  // of the function at hand
  UsualArguments usual_arguments_{program_, *semantics_, thread_};
};

}  // namespace rea::native
