#pragma once

#include <cstdint>

// How a command shim learns what to do, without a socket.
//
// It makes an ioctl that only the tracer understands. The tracer reads the shim's name and
// arguments from the kernel, and answers with the index of a route, or an error if there is none.
// The route is in the file `.routes/NAME.INDEX` beside the shim, as steps, each followed by its data.
namespace rea::capture {

inline constexpr std::uint32_t shim_route_request = 0x52454100;
inline constexpr const char* shim_routes_folder = ".routes";

struct ShimStep {
  enum class Action : std::uint32_t { write, exit, raise };

  Action action = Action::exit;
  std::uint32_t operand = 0;  // a descriptor, an exit code or a signal
  std::uint32_t at_ms = 0;
  std::uint32_t size = 0;
};

}  // namespace rea::capture
