#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/content.h"

// What the content worker says of one file by itself, for a review. Its text is untrusted.
namespace rea::content {

// A place that shows a capability or names a host.
struct Sign {
  Topic topic = Topic::host;
  std::uint32_t line = 0;  // from 1; 0 in a binary
  std::string function;
  std::string text;        // the code, or the URL
  std::string host;        // of a URL
  std::uint32_t more = 0;  // later places of its topic in the file, which are not listed
};

// What a manifest says that its package is. Any part may be empty.
struct Identity {
  std::string ecosystem;
  std::string name;
  std::string version;
  std::string description;
  std::string license;
};

struct Profile {
  Report report;  // its form and caveats, and what it declares
  std::vector<Sign> signs;
  std::string language;
  std::string gist;             // of a file that takes effect by itself: what it starts or sets
  bool is_masquerade = false;   // it is run, under the name of an image or a document
  bool starts_nothing = false;  // it lies where it would take effect, but sets and runs nothing of its own
  bool is_object = false;       // native code that is still to be linked, as a kernel module is too
  std::optional<Identity> identity;
  std::string damage;  // why part of its bytecode was not read
};

inline constexpr std::uint32_t max_signs_per_topic = 2000;

// What importing the function `name` lets a program do.
std::optional<Topic> topic_of_import(std::string_view name);

}  // namespace rea::content
