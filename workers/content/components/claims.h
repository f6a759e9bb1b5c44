#pragma once

// What one file says of components, and the readers that find it out.

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ipc/components.h"

namespace rea::content::components {

struct Claim {
  std::string_view type;  // of its package URL
  std::string name;
  std::string version;
  std::string requirement;
  std::string license;
  Witness witness = Witness::requirement;
  bool is_development = false;
  bool is_own = false;      // the file is about this component, and the others are its parts and needs
  bool is_private = false;  // an own one that is no component unless it is the package itself
  std::string vendor;       // the namespace of a system's package
  std::vector<std::pair<std::string_view, std::string>> qualifiers;  // sorted
};

// The text completes "It was not read in full: ".
class MalformedSource : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A file that is being read.
struct Statement {
  std::string_view path;
  std::string_view home;  // the folder or archive that it speaks for: empty, or with a final slash
  std::string_view text;  // UTF-8, unless it is a program, a database or compressed
  std::string_view package_name;
  // The bytes of a file of the package, or nothing.
  std::function<std::string_view(const std::string& path)> file_at;
  std::vector<Claim> claims;

  // Each is valid until the next. They throw if there are too many.
  Claim& add(std::string_view type, std::string_view name, std::string_view version, Witness witness);
  Claim& own(std::string_view type, std::string_view name, std::string_view version);
  Claim& require(std::string_view type, std::string_view name, std::string_view requirement,
                 bool is_development = false);
};

// One kind of file that names components.
struct SourceKind {
  enum class Use : std::uint8_t {
    project,    // its needs are still to be fetched
    installed,  // they were met when it was put here, so only those of the package itself count
  };

  std::string path;  // an expression for the part that follows its home
  void (*read)(Statement&);
  Use use = Use::project;
};
using SourceKinds = std::vector<SourceKind>;

// Where several files could describe the package itself, the first kind wins.
SourceKinds system_sources();
SourceKinds npm_sources();
SourceKinds python_sources();
SourceKinds ruby_sources();
SourceKinds java_sources();
SourceKinds rust_and_go_sources();
SourceKinds php_and_dotnet_sources();

void read_go_program(Statement& program);
void read_rust_program(Statement& program);

std::string package_url(const Claim& claim);

// Removes the first word from `text` and returns it.
std::string_view take_word(std::string_view& text);
// "a=b" gives a and b. Without the separator, all of `text` comes first.
std::pair<std::string_view, std::string_view> split_at(std::string_view text, std::string_view separator);

}  // namespace rea::content::components
