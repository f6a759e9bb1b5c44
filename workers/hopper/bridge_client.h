#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ipc/analysis.h"
#include "workers/hopper/channel.h"

namespace rea::hopper {

// The bridge's answers as analysis types. One of the wrong shape throws unreadable_output.
class BridgeClient {
 public:
  explicit BridgeClient(Jail jail) : channel_(std::move(jail)) {}

  analysis::Document describe();
  analysis::Page<analysis::Item> list(const analysis::ListQuery& query);
  analysis::NameLookup find_name(std::string_view name);
  analysis::Location locate(analysis::Address address);
  std::vector<analysis::Address> references_to(analysis::Address address);
  std::optional<analysis::Procedure> procedure(const analysis::ProcedureQuery& query);
  std::optional<std::string> pseudocode(analysis::Address entry);
  bool annotate(const analysis::Annotation& annotation);

 private:
  template <class Read>
  auto ask(std::string_view method, const Json& arguments, Read read);
  const std::vector<analysis::Item>& all_of(analysis::Listing listing);

  Channel channel_;
  // Searches run here, on RE2: a slow one inside Hopper could not be interrupted.
  std::map<analysis::Listing, std::vector<analysis::Item>> listings_;
};

}  // namespace rea::hopper
