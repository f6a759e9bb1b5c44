#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "workers/session/json/json_view.h"

namespace rea::install {

// What an installation can do, the most alarming first.
enum Effect : std::uint8_t {
  read_credentials,
  changed_startup,  // files in HOME that shells, logins and tools act on
  used_npm_login,
  tried_network,
  was_refused,
  left_running,
  changed_home,
  ran_programs,
  searched_home,
  left_files,  // in its own folder and the temporary ones
  effect_count,
};

// The package's doing in a capture of its installation, without the installer's own.
struct Effects {
  explicit Effects(const JsonView& capture);

  std::array<std::vector<std::string>, effect_count> lists;  // distinct, in the order of the record
  std::string failure;                                       // how it ended, unless it succeeded
  std::vector<std::string> last_lines;
  std::vector<std::string> gaps;                // why the lists may not be whole
  std::map<std::string, std::string> contents;  // the digest or link target of each file that it left
};

}  // namespace rea::install
