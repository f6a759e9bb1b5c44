// The content worker's search for components. An input is paths and contents in turn, parted by 0x1e. A path
// without a dot or a slash is a program's.

#include <capnp/message.h>

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <vector>

#include "ipc/components_wire.h"
#include "workers/content/components/components.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea::content;
  std::string_view rest(reinterpret_cast<const char*>(data), size);
  const auto take = [&rest] {
    const std::string_view part = rest.substr(0, rest.find('\x1e'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    return part;
  };
  std::vector<PackageFile> files;
  while (!rest.empty()) {
    const std::string path(take());
    files.push_back({{.path = path, .is_program = path.find_first_of("./") == std::string::npos}, take()});
  }

  // What the session would reject a worker for.
  capnp::MallocMessageBuilder message;
  auto reply = message.initRoot<rea::wire::Content::Components>();
  encode(find_components(files, "package-1.0.jar"), reply);
  [[maybe_unused]] const auto decoded = decode(reply.asReader(), files.size());
  assert(decoded);
  return 0;
}
