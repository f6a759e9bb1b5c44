#pragma once

// ipc/search.h to and from its schema. Whether a reply makes sense is for the session to judge.

#include "ipc/artifact.capnp.h"
#include "ipc/search.h"

namespace rea {

void to_wire(const SearchQuery& query, wire::Artifact::Query::Builder out);
void to_wire(const SearchResult& result, wire::Artifact::Found::Builder out);

SearchQuery from_wire(wire::Artifact::Query::Reader in);
SearchResult from_wire(wire::Artifact::Found::Reader in);

}  // namespace rea
