#pragma once

#include <optional>
#include <string>

#include "ipc/content.h"

namespace rea::content {

// How `after` differs from `before`, which an added file lacks.
Report compare(const Question& question, std::optional<std::string_view> before, std::string_view after,
               const Renames& renames = {});

// By its name, its first line or what runs it.
bool may_be_script(const Question& question, std::string_view bytes);
bool is_text(const Question& question, std::string_view bytes);

}  // namespace rea::content
