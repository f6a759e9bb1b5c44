#include "workers/session/status/tool_contract.h"

#include "ipc/shared/json.h"

namespace rea {

bool wraps_result(const Operation& operation) {
  return operation.surface == Surface::session || !operation.returns_evidence;
}

CanonicalJson tool_input_schema(const Operation& operation) {
  return CanonicalJson(input_schema(fields_of(operation)));
}

CanonicalJson tool_output_schema(const Operation& operation) {
  // Nothing is required at the top, since a failure has only `error`.
  if (!wraps_result(operation))
    return CanonicalJson::adopt(R"({"properties":{"evidence_id":{"type":"string"}},"type":"object"})");
  if (!operation.returns_evidence) return CanonicalJson::adopt(R"({"type":"object"})");
  return CanonicalJson::adopt(
      R"({"properties":{"result":{"required":["evidence_id"],"type":"object"}},"type":"object"})");
}

}  // namespace rea
