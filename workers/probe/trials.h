#pragma once

#include <string>

// Each tries an optional layer in a child that is then thrown away, and returns the step that the
// host refused, or nothing. Only trying tells: some hosts create a namespace and then refuse its use.
namespace rea::probe {

std::string try_namespaces();
std::string try_tracing();

}  // namespace rea::probe
