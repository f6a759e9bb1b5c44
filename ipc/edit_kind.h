#pragma once

#include <cstdint>
#include <string_view>

#include "ipc/content.h"

namespace rea::content {

// What an edit of code appears to do.
enum class EditKind : std::uint8_t {
  plain,
  moves_code,
  changes_offsets,
  changes_text,
  changes_constant,
  changes_flow,
  uses_other_value,
  inverts_condition,
  changes_data,
  changes_call,
  clears_value,
  changes_condition,
  changes_pattern,
  changes_size,
  changes_signedness,
  changes_bound,
  loses_check,
  extends_condition,
  gains_check,
  gains_null_check,
  gains_bounds_check,
  // Of source alone
  changes_style,
  inlines_version,  // proved: the package's own, where a bundler has put it into a template
  touches_validation,
  touches_credentials,
  touches_cryptography,
  touches_urls,
  touches_redirects,
  touches_encoded_data,
  touches_secrets,
  touches_network,
  touches_evaluation,
  touches_programs,
};
inline constexpr EditKind last_edit_kind = EditKind::touches_programs;

// "gains a bounds check"; empty for a plain edit.
std::string_view description_of(EditKind kind);

}  // namespace rea::content
