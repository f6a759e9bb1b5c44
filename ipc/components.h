#pragma once

// The software that a package holds or asks for, as the session and the content worker both hold it.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace rea::content {

// What speaks of a component. From `metadata` on, it says that the code is in the package.
enum class Witness : std::uint8_t {
  requirement,  // of a manifest
  lock_file,
  metadata,  // the component's own
  vendor_list,
  database,  // of a package manager
  built_using,
  go_build_info,
  cargo_auditable,
  source_path,  // in a program's messages
};
inline constexpr Witness last_witness = Witness::source_path;

// From the most to the least present.
enum class Presence : std::uint8_t {
  itself,
  shipped,
  declared,     // an installer or a build would fetch it
  development,  // declared only for tests, tools or examples
};

struct Testimony {
  std::uint32_t file = 0;  // among those that were given
  Witness witness = Witness::requirement;

  auto operator<=>(const Testimony&) const = default;
};

struct Component {
  static constexpr std::size_t max_text_bytes = 512;
  static constexpr std::size_t max_purl_bytes = 4096;
  static constexpr std::size_t max_testimonies = 16;

  std::string purl;
  std::string name;         // as its ecosystem spells it: @scope/name, group:artifact
  std::string version;      // empty if it is not known
  std::string requirement;  // then what a manifest asks for, if anything
  std::string license;      // as declared
  Presence presence = Presence::declared;
  std::vector<Testimony> testimonies;  // the first few
  std::uint32_t testimony_count = 0;
};

// A file that may name components which are not listed.
struct UnreadSource {
  std::uint32_t file = 0;
  std::string reason;
};

struct ComponentList {
  static constexpr std::size_t max_components = 50'000;

  std::vector<Component> components;  // by presence, then by package URL
  std::vector<UnreadSource> unread;
};

}  // namespace rea::content
