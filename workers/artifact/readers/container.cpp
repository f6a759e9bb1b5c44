#include "workers/artifact/readers/container.h"

#include <sys/stat.h>

namespace rea::artifact {

void set_mode(ScannedEntry& entry, std::uint32_t mode) {
  entry.mode = mode & 07777;
  entry.executable = (mode & 0111) != 0;
}

void set_type(ScannedEntry& entry, std::uint32_t mode) {
  switch (mode & S_IFMT) {
    case S_IFDIR: entry.kind = EntryKind::directory; break;
    case S_IFLNK: entry.kind = EntryKind::symlink; break;
    case S_IFCHR:
    case S_IFBLK: entry.limitation = "The entry is a device, which has no bytes to hash."; break;
    case S_IFIFO: entry.limitation = "The entry is a FIFO, which has no bytes to hash."; break;
    case S_IFSOCK: entry.limitation = "The entry is a socket, which has no bytes to hash."; break;
    default: break;
  }
}

void mark_encrypted(ScannedEntry& entry) {
  entry.encrypted = true;
  entry.limitation = "The entry is encrypted, so its bytes were not read.";
}

std::string read_link_target(Stream& content) {
  std::optional<std::string> target = read_all(content, max_link_target_bytes);
  if (!target) throw Damage("a link's target is over 4096 bytes long");
  return std::move(*target);
}

}  // namespace rea::artifact
