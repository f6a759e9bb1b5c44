#pragma once

// What every format's reader offers. A reader reports what its input says; names, limits, hashes and
// repeats are judged once, above it.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ipc/artifact.h"
#include "workers/streams/bytes.h"

namespace rea::artifact {

class Container;
class FolderAccess;

// The hashes that a container gives for a member.
struct DeclaredIntegrity {
  std::optional<Digest> whole;
  std::uint64_t block_size = 0;
  std::vector<Digest> blocks;
};

struct Member {
  // `path` is the name as stored. A file with a `limitation` has no bytes to open.
  ScannedEntry entry;
  std::size_t handle = 0;
  // The earlier name whose bytes it shares. With a size above zero, it is this member that holds them.
  std::string hard_link;
  bool is_sparse = false;
  const DeclaredIntegrity* integrity = nullptr;  // owned by the container
  // If set, it gives the bytes in place of Container::open.
  std::function<StreamPtr()> content;
  // If set, it opens those bytes as a nested archive, of a kind that only its container can tell.
  std::function<std::unique_ptr<Container>(Source)> open_nested;
  bool is_special = false;   // a device, FIFO or socket
  bool leaves_root = false;  // by a rule of its format alone, such as a drive letter
  std::string damage;        // what listing it showed to be wrong with it alone, as Damage words it
  std::string copy_of;       // the earlier member's path, if it was renamed because it repeats that
};

// A file on disk, for formats that keep some of their members beside themselves.
struct Neighbourhood {
  const FolderAccess* folder = nullptr;
  std::string prefix;  // of those members within `folder`; empty, or ends with a slash
};

class Container {
 public:
  Container() = default;
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  virtual ~Container() = default;

  // The next member in scan order. None only once the container is known to be whole.
  virtual std::optional<Member> next() = 0;

  // A file's bytes. It may add to `entry` what only opening shows.
  virtual StreamPtr open(std::size_t handle, ScannedEntry& entry) = 0;

  // Whether any member opens at any time and on any thread, not just the latest one on this thread.
  [[nodiscard]] virtual bool has_random_access() const { return false; }

  // Where the companions of the ASAR with this handle are, if they can be opened.
  [[nodiscard]] virtual Neighbourhood neighbourhood(std::size_t /*handle*/) const { return {}; }

  // Sentences on what the members leave out. Complete once next() has given none.
  std::vector<std::string> limitations;
  // Likewise: whether every byte was in a member, or only says how the members were packed.
  bool is_accounted = true;
  // Whether an installer gives the members their owners. Elsewhere those are only the packer's.
  bool applies_owners = false;

 protected:
  // Takes the first of `queued_`.
  std::optional<Member> next_queued();

  std::deque<Member> queued_;  // members that REA makes, to follow or precede the stored ones
};

using ContainerPtr = std::unique_ptr<Container>;

// Sets `mode` and `executable`.
void set_mode(ScannedEntry& entry, std::uint32_t mode);

// Sets `kind` from the type bits of a mode. A device, FIFO or socket becomes a file without bytes.
// `device` is its number, as "8:1".
void set_type(Member& member, std::uint32_t mode, std::string_view device = {});

// A file that REA makes of these bytes.
Member made_member(std::string_view path, std::string bytes);

// For a file of a payload that could pass for one of the control files, which are listed under `prefix`.
void dispute_if_beneath(Member& member, std::string_view prefix);

void mark_encrypted(ScannedEntry& entry);

// The longest link target that Linux stores.
inline constexpr std::size_t max_link_target_bytes = 4096;

// For formats that keep a link's target as its content.
std::string read_link_target(Stream& content);

}  // namespace rea::artifact
