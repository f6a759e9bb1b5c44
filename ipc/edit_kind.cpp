#include "ipc/edit_kind.h"

namespace rea::content {

std::string_view description_of(EditKind kind) {
  using enum EditKind;
  switch (kind) {
    case moves_code: return "reorders statements";
    case changes_offsets: return "fields have moved";
    case changes_text: return "changes a string";
    case changes_constant: return "changes a constant";
    case changes_flow: return "changes where control goes";
    case uses_other_value: return "uses another value";
    case inverts_condition: return "inverts a condition";
    case changes_data: return "its data changed";
    case changes_call: return "changes what it calls";
    case clears_value: return "newly clears a value";
    case changes_condition: return "changes a condition";
    case changes_pattern: return "changes a regular expression";
    case changes_size: return "changes the size of an allocation or a copy";
    case changes_signedness: return "changes signedness or width";
    case changes_bound: return "changes a bound";
    case loses_check: return "loses a check";
    case extends_condition: return "adds to a condition";
    case gains_check: return "gains a check";
    case gains_null_check: return "gains a null check";
    case gains_bounds_check: return "gains a bounds check";
    case changes_style: return "seems to change only imports, types or style";
    case inlines_version: return "changes only the package's version";
    case touches_validation: return "edits code that validates input";
    case touches_credentials: return "edits code that handles credentials";
    case touches_cryptography: return "edits code that uses cryptography";
    case touches_urls: return "edits code that handles URLs";
    case touches_redirects: return "edits code that decides where requests go";
    case touches_encoded_data: return "edits obscured data";
    case touches_secrets: return "edits code that reads secrets";
    case touches_network: return "edits code that uses the network";
    case touches_evaluation: return "edits code that evaluates text";
    case touches_programs: return "edits code that runs programs";
    case plain: break;
  }
  return {};
}

}  // namespace rea::content
