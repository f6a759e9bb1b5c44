#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "workers/capture/attempts.h"

namespace rea::capture {

// Follows the addresses that the program names, and the ports that the kernel tells it of.
class NetworkWatch {
 public:
  // A port that the kernel reports, and that the program never named, is added to `chosen_ports`.
  NetworkWatch(AttemptLog& attempts, std::set<int>& chosen_ports, bool records_lookups)
      : attempts_(attempts), chosen_ports_(chosen_ports), records_lookups_(records_lookups) {}

  // For a call that names peers, before it is made: a connection may hang until the program is
  // killed. Returns their places in the log.
  std::vector<std::size_t> record_peers(Tracee caller, const CallRule& rule, const SystemCall& call);

  // For a call that has filled in an address.
  void learn_port(Tracee caller, const CallRule& rule, const SystemCall& call);

 private:
  AttemptLog& attempts_;
  std::set<int>& chosen_ports_;
  bool records_lookups_;
  std::set<int> named_ports_;
};

}  // namespace rea::capture
