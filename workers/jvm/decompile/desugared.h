#pragma once

#include <optional>

#include "workers/jvm/decompile/method_ir.h"

namespace rea::jvm {

// Android's compilers make a class of each lambda. If that is such a class's constructor, the method that the
// lambda stands for.
std::optional<MemberRef> lambda_made_by(MethodIr& method, const MemberRef& constructor);

}  // namespace rea::jvm
