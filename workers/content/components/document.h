#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rea::content::components {

// A value of JSON, YAML, TOML or XML. Whatever is absent, or of another shape than expected, reads as empty.
struct Document {
  // Each throws MalformedSource.
  static Document of_json(std::string_view text);
  static Document of_toml(std::string_view text);
  // Its members are the documents of the stream.
  static Document of_yaml(std::string_view text);
  // Its member is the root element. Only elements and their text are kept, as a POM needs.
  static Document of_xml(std::string_view text);

  // Of repeated keys the last, as in the tools that read these files.
  const Document& operator[](std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] bool is_true() const { return text == "true" || text == "True" || text == "TRUE"; }

  [[nodiscard]] auto begin() const { return members.begin(); }
  [[nodiscard]] auto end() const { return members.end(); }

  std::string key;  // in its object
  std::string text;
  std::vector<Document> members;
};

}  // namespace rea::content::components
