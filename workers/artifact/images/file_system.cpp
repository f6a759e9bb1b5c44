#include "workers/artifact/images/file_system.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "ipc/image.h"
#include "ipc/shared/text.h"
#include "ipc/shared/unicode.h"
#include "workers/artifact/names.h"

namespace rea::artifact::images {
namespace {

using Node = FileSystem::Node;

constexpr std::string_view whiteout_prefix = ".wh.";
constexpr std::string_view opaque_whiteout = ".wh..wh..opq";

// Linux follows no more on the way to one file.
constexpr int most_links_in_a_path = 40;
// One link can have two thousand components, and every entry could lead through forty such.
constexpr std::uint64_t steps_earned_by_a_path = 64;
constexpr std::size_t usual_depth = 16;

std::vector<std::string_view> components_of(std::string_view path) {
  std::vector<std::string_view> names;
  names.reserve(usual_depth);
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (!name.empty() && name != ".") names.push_back(name);
  }
  return names;
}

// Runtimes drop a stored name's ".." before they look for links.
std::vector<std::string_view> cleaned_components_of(std::string_view path) {
  std::vector<std::string_view> names = components_of(path);
  std::size_t kept = 0;
  for (const std::string_view name : names) {
    if (name != "..") {
      names[kept++] = name;
    } else if (kept > 0) {
      --kept;
    }
  }
  names.resize(kept);
  return names;
}

bool has_dot_dot(std::string_view path) {
  return path.find("..") != std::string_view::npos && std::ranges::count(components_of(path), "..") > 0;
}

std::string path_of(std::span<const std::string_view> names) {
  std::string path;
  for (const std::string_view name : names) path.append(path.empty() ? "" : "/").append(name);
  return path;
}

Node* child_of(const Node* folder, std::string_view name) {
  if (folder == nullptr) return nullptr;
  const auto child = folder->children.find(name);
  return child == folder->children.end() ? nullptr : child->second.get();
}

// A layer that replaces its own file may have that path any number of times.
std::string deleted_path(Origin origin, bool is_by_own_layer, std::string_view path) {
  return fmt::format("{}{}{}/{}", image_path::deleted, origin.layer,
                     is_by_own_layer ? fmt::format(".{}", origin.index + 1) : "", path);
}

void list_beneath(Node& folder, std::vector<Listed>& folders, std::vector<Listed>& others) {
  for (auto& [name, node] : folder.children) {
    // Such names are ours.
    if (node->path.starts_with('[')) node->path.replace(0, 1, "\\x5b");
    (node->kind == EntryKind::directory ? folders : others).push_back(std::move(static_cast<Listed&>(*node)));
    list_beneath(*node, folders, others);
  }
}

}  // namespace

FileSystem::FileSystem(std::span<const Layer> layers, const ScanLimits& limits)
    : layers_(layers), limits_(limits) {
  for (layer_ = 1; layer_ <= layers.size(); ++layer_) {
    for (std::uint32_t index = 0; index < layers[layer_ - 1].members.size(); ++index) apply({layer_, index});
  }
}

// A link leads nowhere outside: "/" and ".." end at the image's root.
std::optional<FileSystem::Trail> FileSystem::resolve(Names names) {
  Trail trail;
  trail.names.reserve(names.size());
  trail.nodes.reserve(names.size());
  steps_left_ += steps_earned_by_a_path;
  std::ranges::reverse(names);
  for (int links = 0; !names.empty();) {
    const std::string_view name = names.back();
    names.pop_back();
    if (name == "..") {
      if (trail.names.empty()) continue;
      trail.names.pop_back();
      trail.nodes.pop_back();
      continue;
    }
    Node* node = child_of(node_at(trail), name);
    if (node == nullptr || node->kind != EntryKind::symlink) {
      trail.names.push_back(name);
      trail.nodes.push_back(node);
      continue;
    }
    const std::optional<std::string>& target = node->inode.in(layers_).entry.link_target;
    if (++links > most_links_in_a_path || !target) return std::nullopt;
    const std::uint64_t steps = 1 + target->size() / 8;
    if (steps > steps_left_) throw Damage("following the links in its paths takes too many steps");
    steps_left_ -= steps;
    if (node->layer < layer_ && layer_ <= layers_.size() && trail.ambiguity.empty()) {
      trail.ambiguity = fmt::format(
          "Its path leads through {}, a link of an earlier layer. Runtimes that stack layers with overlayfs "
          "put a folder in that link's place.",
          quote(node->path));
    }
    if (target->starts_with('/')) trail = {.ambiguity = std::move(trail.ambiguity)};
    const Names onward = components_of(*target);
    names.insert(names.end(), onward.rbegin(), onward.rend());
  }
  return trail;
}

Node* FileSystem::node_at(const Trail& trail) {
  return trail.nodes.empty() ? &root_ : trail.nodes.back();
}

Node* FileSystem::find(std::string_view path, LastLink last_link) {
  Names names = cleaned_components_of(path);
  std::string_view last;
  if (last_link == LastLink::kept && !names.empty()) {
    last = names.back();
    names.pop_back();
  }
  const std::optional<Trail> trail = resolve(std::move(names));
  if (!trail) return nullptr;
  return last.empty() ? node_at(*trail) : child_of(node_at(*trail), last);
}

void FileSystem::apply(Origin origin) {
  const Member& member = origin.in(layers_);
  const ScannedEntry& entry = member.entry;
  if (entry.outside_members) {
    if (entry.path == image_path::root) return;  // the layer's own entry for it has been applied
    return unseen_.push_back({.path = fmt::format("[layer {}]/{}", layer_, entry.path),
                              .layer = layer_,
                              .header = origin,
                              .inode = origin,
                              .is_visible = false});
  }
  Names names = cleaned_components_of(entry.path);
  if (names.empty()) {
    if (entry.kind != EntryKind::directory)
      return set_aside(origin, "[no name]", "It is no folder, but has the root's name.");
    root_.header = root_.inode = origin;
    root_.layer = layer_;
    return;
  }
  const auto stored_path = [&] { return path_of(cleaned_components_of(entry.path)); };
  const std::string_view name = names.back();
  names.pop_back();
  std::optional<Trail> trail = resolve(std::move(names));
  if (!trail) return set_aside(origin, stored_path(), "Its path leads through a loop of links.");
  if (has_dot_dot(entry.path))
    trail->ambiguity = "Its stored name has a \"..\" part, which some runtimes drop and others refuse.";
  if (name.starts_with(whiteout_prefix)) return apply_whiteout(origin, std::move(*trail), name);

  Origin inode = origin;
  if (!member.hard_link.empty() && entry.size == 0) {
    const Node* target = find(member.hard_link, LastLink::kept);
    if (target == nullptr || target->kind == EntryKind::directory)
      return set_aside(origin, stored_path(), "It is a hard link to no file of this or an earlier layer.");
    inode = target->inode;
  }
  const EntryKind kind = inode.in(layers_).entry.kind;
  Node& folder = make_folders(*trail);
  Node* node = child_of(&folder, name);
  // Folders are merged, and anything else is replaced.
  if (node == nullptr || node->kind != EntryKind::directory || kind != EntryKind::directory)
    node = &make_node(folder, name);
  node->kind = kind;
  node->header = origin;
  node->inode = inode;
  node->layer = node->touched_by = layer_;
  if (!trail->ambiguity.empty()) node->ambiguity = std::move(trail->ambiguity);
}

// A whiteout hides only what earlier layers hold, wherever it stands in its own.
void FileSystem::apply_whiteout(Origin origin, Trail trail, std::string_view name) {
  const bool is_opaque = name == opaque_whiteout;
  const std::string_view hidden = name.substr(whiteout_prefix.size());
  Node* folder = node_at(trail);
  Node* target = is_opaque ? folder : child_of(folder, hidden);
  if (is_opaque && folder == &root_) trail.ambiguity = "It makes the root opaque, which overlayfs ignores.";
  if (!is_opaque && (hidden.empty() || hidden == "." || hidden == ".."))
    trail.ambiguity = "It is a whiteout of no file, and some runtimes remove a folder for it.";
  if (target != nullptr && (is_opaque || target->touched_by == layer_)) {
    sweep(*target);
  } else if (target != nullptr) {
    bury(*target);
    folder->children.erase(folder->children.find(hidden));
  }
  // What it hides speaks for a plain one.
  const ScannedEntry& entry = origin.in(layers_).entry;
  if ((is_opaque || target != nullptr) && trail.ambiguity.empty() && entry.ambiguity.empty() &&
      entry.declared_size.value_or(0) == 0 && !entry.link_target)
    return;
  trail.names.push_back(name);
  set_aside(origin, path_of(trail.names), std::move(trail.ambiguity));
}

Node& FileSystem::make_folders(Trail& trail) {
  Node* folder = &root_;
  for (std::size_t depth = 0; const std::string_view name : trail.names) {
    Node* next = trail.nodes[depth++];
    if (next != nullptr && next->kind != EntryKind::directory) {
      trail.ambiguity = fmt::format(
          "It lies beneath {}, which was a file. Some runtimes put a folder in its place, and others refuse.",
          quote(next->path));
      next = nullptr;
    }
    folder = next != nullptr ? next : &make_node(*folder, name);
    folder->touched_by = layer_;
  }
  return *folder;
}

// An empty folder, in place of whatever had the name.
Node& FileSystem::make_node(Node& folder, std::string_view name) {
  auto node = std::make_unique<Node>();
  node->path = distinct_path(folder, name);
  node->layer = layer_;
  check_entry_count(limits_, ++node_count_, node->path);
  check_path_length(limits_, node->path);
  check_path_depth(limits_, node->path);
  std::unique_ptr<Node>& slot = folder.children[std::string(name)];
  if (slot) bury(*slot);
  return *(slot = std::move(node));
}

// Paths are listed in NFC. A name that would then pass for another is spelled as bytes.
std::string FileSystem::distinct_path(const Node& folder, std::string_view name) {
  std::string path = folder.path.empty() ? "" : folder.path + '/';
  if (unicode::is_ascii(name)) return path.append(name);
  const std::string normal = unicode::to_nfc(escape_invalid_utf8(name));
  if (!unicode::is_ascii(normal) && spellings_.try_emplace(path + normal, name).first->second == name)
    return path.append(name);
  for (const char byte : name)
    path += (byte & 0x80) == 0 ? std::string(1, byte) : fmt::format("\\x{:02x}", byte & 0xff);
  return path;
}

// Removes all beneath `folder` that this layer has not touched.
void FileSystem::sweep(Node& folder) {
  if (std::exchange(folder.swept_by, layer_) == layer_) return;
  std::erase_if(folder.children, [&](const auto& child) {
    Node& node = *child.second;
    const bool stays = node.touched_by == layer_;
    stays ? sweep(node) : bury(node);
    return !stays;
  });
}

// No container sees it any more, but whoever has the image can still read it.
void FileSystem::bury(Node& node) {
  for (const auto& [name, child] : node.children) bury(*child);
  if (node.kind == EntryKind::directory) return;
  Listed& listed = unseen_.emplace_back(static_cast<const Listed&>(node));
  listed.path = deleted_path(node.header, node.layer == layer_, node.path);
  listed.is_visible = false;
}

void FileSystem::set_aside(Origin origin, std::string_view path, std::string ambiguity) {
  unseen_.push_back({.path = deleted_path(origin, true, path),
                     .layer = layer_,
                     .header = origin,
                     .inode = origin,
                     .is_visible = false,
                     .ambiguity = std::move(ambiguity)});
}

std::vector<Listed> FileSystem::list() && {
  std::vector<Listed> all;
  std::vector<Listed> others = std::move(unseen_);
  list_beneath(root_, all, others);
  Listed& root = others.emplace_back(static_cast<const Listed&>(root_));
  root.path = image_path::root;
  root.is_visible = false;
  std::vector<Listed*> order;
  for (Listed& listed : others) order.push_back(&listed);
  std::ranges::stable_sort(order, {}, [](const Listed* listed) {
    return std::tuple(listed->inode, !listed->is_visible, listed->header);
  });
  all.reserve(all.size() + order.size());
  for (Listed* listed : order) all.push_back(std::move(*listed));
  return all;
}

}  // namespace rea::artifact::images
