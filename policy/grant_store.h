#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ipc/json_fwd.h"
#include "policy/evaluator.h"

namespace rea {

// A project grant exactly as the store spells it.
struct StoredGrant {
  std::string id;
  Scope scope;
  std::optional<std::string> identity;
  std::optional<std::string> expires_at;
};

Json to_json(const StoredGrant& grant);

// The project's grants, in a file that is bound to the project's canonical root. A file that is
// broken, open to others or made for another root is a configuration_invalid.
class GrantStore {
 public:
  GrantStore(std::string project_root, std::string path)
      : project_root_(std::move(project_root)), path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }

  // Apart, so that a caller can skip parsing a text that it has seen. No file means no grants.
  [[nodiscard]] std::optional<std::string> read_text() const;
  [[nodiscard]] std::vector<StoredGrant> parse(const std::optional<std::string>& text) const;

  // Rewrites the store atomically, with other writers kept out. If `change` throws, nothing changes.
  void update(const std::function<void(std::vector<StoredGrant>&)>& change) const;

  // With canonical paths; relative ones start at the project root.
  [[nodiscard]] Grant resolve(const StoredGrant& stored) const;

 private:
  [[nodiscard]] std::string canonical_root() const;

  std::string project_root_;
  std::string path_;
};

// Ids with these prefixes belong to other kinds of grant.
inline constexpr std::string_view administrator_prefix = "administrator:";
inline constexpr std::string_view elicited_prefix = "elicited:";

}  // namespace rea
