// The content worker's search for components. An input is paths and contents in turn, parted by 0x1e. A path
// without a dot or a slash is a program's.

#include <capnp/message.h>

#include <cassert>
#include <cstdint>
#include <vector>

#include "ipc/components_wire.h"
#include "tests/fuzz/input_parts.h"
#include "workers/content/components/components.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea::content;
  rea::InputParts input(data, size);
  std::vector<PackageFile> files;
  while (!input.rest.empty()) {
    const std::string path(input.take());
    files.push_back(
        {{.path = path, .is_program = path.find_first_of("./") == std::string::npos}, input.take()});
  }

  // What the session would reject a worker for.
  capnp::MallocMessageBuilder message;
  auto reply = message.initRoot<rea::wire::Content::Components>();
  encode(find_components(files, "package-1.0.jar"), reply);
  [[maybe_unused]] const auto decoded = decode(reply.asReader(), files.size());
  assert(decoded);
  return 0;
}
