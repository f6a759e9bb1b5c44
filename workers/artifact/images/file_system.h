#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "workers/artifact/images/layers.h"

namespace rea::artifact::images {

// One name, as a scan is to list it.
struct Listed {
  std::string path;
  std::uint32_t layer = 0;
  Origin header;  // none for a folder that only the paths beneath it imply
  Origin inode;   // the same, but of a hard link its target
  bool is_visible = true;
  std::uint32_t package = 0;  // as ScannedEntry::package
  std::string ambiguity;
};

// Layers applied in order, by the rules of OCI's image specification. Names are bytes, as they are to Linux.
class FileSystem {
 public:
  struct Node : Listed {
    EntryKind kind = EntryKind::directory;
    std::uint32_t touched_by = 0;  // the latest layer to have a name at or beneath it
    std::uint32_t swept_by = 0;    // nothing beneath it is of a layer before this one
    std::map<std::string, std::unique_ptr<Node>, std::less<>> children;
  };

  FileSystem(std::span<const Layer> layers, const ScanLimits& limits);

  enum class LastLink : std::uint8_t { kept, followed };
  // Null if there is none.
  Node* find(std::string_view path, LastLink last_link);

  // Every folder, each before its own. Then the rest in the order of their bytes, visible names first.
  std::vector<Listed> list() &&;

 private:
  using Names = std::vector<std::string_view>;

  // The way from the root, with links resolved.
  struct Trail {
    Names names;
    std::vector<Node*> nodes;  // null from where there is nothing yet
    std::string ambiguity;
  };

  std::optional<Trail> resolve(Names names);
  Node* node_at(const Trail& trail);
  void apply(Origin origin);
  void apply_whiteout(Origin origin, Trail trail, std::string_view name);
  Node& make_folders(Trail& trail);
  Node& make_node(Node& folder, std::string_view name);
  std::string distinct_path(const Node& folder, std::string_view name);
  void sweep(Node& folder);
  void bury(Node& node);
  void set_aside(Origin origin, std::string_view path, std::string ambiguity);

  std::span<const Layer> layers_;
  const ScanLimits& limits_;
  Node root_;
  std::vector<Listed> unseen_;
  std::map<std::string, std::string> spellings_;  // by its path in NFC, the first name that was not ASCII
  std::uint32_t layer_ = 0;                       // that is being applied
  std::uint64_t node_count_ = 0;
  std::uint64_t steps_left_ = 1 << 16;
};

}  // namespace rea::artifact::images
