// Any input inflates or is refused, and what has ended stays ended.

#include <cstdlib>

#include "tests/fuzz/package_input.h"
#include "workers/streams/deflate64.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea;
  return artifact::read_as_file(data, size, [](Source file) {
    const StreamPtr bytes = inflate64(stream_of(file));
    for (int count = 0; count < 8; ++count) {
      if (bytes->next().empty() && !bytes->next().empty()) std::abort();
    }
  });
}
