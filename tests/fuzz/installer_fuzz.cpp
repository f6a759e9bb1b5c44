// Every member of an installer can be read to its end. The first byte chooses the reader, so that what lies
// behind a checksum or a long signature is reached too.

#include "tests/fuzz/package_input.h"
#include "workers/artifact/readers/installers/installers.h"
#include "workers/artifact/readers/installers/nsis_script.h"
#include "workers/streams/deflate64.h"
#include "workers/streams/nsis_bzip2.h"

namespace rea::artifact {
namespace {

void read_every_member(Container& container) {
  for (std::uint64_t left = fuzz_limits.max_entries; left > 0; --left) {
    std::optional<Member> member = container.next();
    if (!member) return;
    const ScannedEntry& entry = member->entry;
    if (entry.kind != EntryKind::file || !entry.limitation.empty() || !member->hard_link.empty()) continue;
    if (entry.declared_size > fuzz_limits.max_entry_bytes) return;
    read_all(*(member->content ? member->content() : container.open(member->handle, member->entry)),
             fuzz_limits.max_entry_bytes);
  }
}

void read_as(char kind, Source file) {
  switch (kind) {
    case 's': read_nsis_script(file.read(0, file.size)); break;
    case 'b': read_all(*decompress_nsis_bzip2(stream_of(file)), fuzz_limits.max_entry_bytes); break;
    case 'd': read_all(*inflate_nsis(stream_of(file)), fuzz_limits.max_entry_bytes); break;
    case 'm': read_every_member(*open_msi(file, fuzz_limits)); break;
    case 'c': read_every_member(*open_cabinet(file)); break;
    case 'z': read_every_member(*open_pyz(file, fuzz_limits)); break;
    default: read_every_member(*open_nsis(file, fuzz_limits));
  }
}

}  // namespace
}  // namespace rea::artifact

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea;
  if (size == 0) return 0;
  return artifact::read_as_file(data + 1, size - 1,
                                [&](Source file) { artifact::read_as(static_cast<char>(data[0]), file); });
}
