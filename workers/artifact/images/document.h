#pragma once

// An image's JSON, read as container runtimes read it. They are written in Go, whose decoder ignores the
// case of keys and merges repeated ones, so a document that depends on either could show REA one image and
// run another.

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/shared/json_fwd.h"

namespace rea::artifact::images {

// As much as a registry accepts.
inline constexpr std::size_t max_document_bytes = 4 << 20;

// A value of a document. One that is absent or null is empty, and one of another type than is asked for is
// Damage.
class Value {
 public:
  // `name` is for messages.
  static Value parse(std::string_view text, std::string name);

  [[nodiscard]] bool is_present() const { return json_ != nullptr; }
  Value operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Value> elements() const;
  // Of an object whose keys are data.
  [[nodiscard]] std::vector<std::pair<std::string, Value>> members() const;

  [[nodiscard]] std::string text() const;
  // A list of texts, or one.
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] bool is_true() const;

 private:
  struct Document;

  Value(std::shared_ptr<const Document> document, const Json* json, std::string_view key);
  void require(bool holds, std::string_view type) const;

  std::shared_ptr<const Document> document_;
  const Json* json_;
  std::string_view key_;  // the document's own
};

}  // namespace rea::artifact::images
