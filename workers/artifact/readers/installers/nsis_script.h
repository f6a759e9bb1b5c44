#pragma once

// The header of an NSIS installer, which is its compiled script: instructions of seven numbers each, and the
// strings that they point to. Only running through it tells what the blocks of data are called.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace rea::artifact {

struct NsisScript {
  // The paths that each block is written to, by its offset. Those under $INSTDIR are relative to it.
  std::map<std::uint64_t, std::vector<std::string>> files;
  std::vector<std::uint64_t> uninstallers;  // the offsets of their icons, which their data follows

  std::string listing;    // every instruction, one a line
  std::string commands;   // of those, the ones that run a program or call a plug-in
  std::string autostart;  // and the ones that write to a place from which Windows starts programs
  // The header without what changes with the files alone: their times, sizes and offsets.
  std::string settled_header;
};

NsisScript read_nsis_script(std::string_view header);

}  // namespace rea::artifact
