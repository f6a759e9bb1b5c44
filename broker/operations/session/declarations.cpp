#include "broker/operations/catalog.h"

namespace rea {

void add_session(Catalog& catalog) {
  catalog.commands.push_back({.name = "mcp", .summary = "Serve MCP on standard input and output."});
}

}  // namespace rea
