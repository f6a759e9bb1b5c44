#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ipc/shared/fd.h"
#include "workers/capture/plan.h"
#include "workers/sandbox/landlock.h"

namespace rea::capture {

// A file or folder of the host that the program may use.
struct Tree {
  std::string path;  // canonical
  bool writable = false;
  int descriptor = -1;  // if the broker opened it, that and nothing else is what `path` must name
  // An input folder. A read-only mount does not stop a connection to a socket in it, and an overlay does.
  bool is_overlaid = false;
  bool is_only_overlay = false;  // the tree around it grants it, with regard for the holes
};

// The part of the host's file system that the program sees, as plain data. Both tiers enforce it.
struct View {
  static View of(Plan plan);

  [[nodiscard]] bool shows(std::string_view path) const;
  [[nodiscard]] bool lets_write(std::string_view path) const;
  // Whether `path` is a folder above some tree.
  [[nodiscard]] bool leads_to_tree(std::string_view path) const;

  std::vector<Tree> trees;          // outer ones first
  std::vector<std::string> hidden;  // holes in trees that are only readable
};

// The folders of programs and libraries at the top level. Some are links on any given system.
inline constexpr const char* system_folders[] = {"/usr",   "/bin",   "/sbin",   "/lib",
                                                 "/lib32", "/lib64", "/libx32", "/etc"};
inline constexpr const char* harmless_devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                                   "/dev/random", "/dev/urandom", "/dev/tty"};

// Landlock rules, with the descriptors that they borrow.
class PathGrants {
 public:
  // A path that does not exist is passed over.
  void add(const std::string& path, PathAccess access);
  void add(int descriptor, PathAccess access) { rules_.push_back({descriptor, access}); }

  // Landlock can only add access, so a tree with holes is granted piece by piece around them.
  void add_around(const std::string& path, const std::vector<std::string>& holes);

  [[nodiscard]] const std::vector<PathRule>& rules() const { return rules_; }

 private:
  std::vector<Fd> opened_;
  std::vector<PathRule> rules_;
};

}  // namespace rea::capture
