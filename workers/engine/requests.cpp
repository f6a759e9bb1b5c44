#include "workers/engine/requests.h"

#include <sys/mman.h>

#include "ipc/error.h"
#include "ipc/wire.h"

namespace rea::engine {

std::string_view map_file(const Fd& file) {
  const auto size = static_cast<std::size_t>(status_of(file.get()).st_size);
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) throw_errno("map the file");
  return {static_cast<const char*>(start), size};
}

analysis::ComparisonQuery comparison_query(wire::code::ComparisonQuery::Reader in) {
  const auto number = [](std::int64_t value) {
    return value >= 0 ? std::optional(static_cast<std::uint32_t>(value)) : std::nullopt;
  };
  return {.old_document = number(in.getOldDocument()),
          .is_outline_only = in.getIsOutlineOnly(),
          .most_functions = in.getMostFunctions(),
          .most_instructions = in.getMostInstructions(),
          .wanted_function = std::string(view(in.getWantedFunction())),
          .wants_assembly = in.getWantsAssembly(),
          .file = number(in.getFile()),
          .old_file = number(in.getOldFile())};
}

}  // namespace rea::engine
