#pragma once

#include <optional>
#include <string_view>

#include "ipc/content.h"
#include "workers/scripts/tree.h"

// What the modules, functions and texts of JavaScript and Python can do.
namespace rea::content {

// By a function's origin, as scripts::Values gives it.
std::optional<Topic> topic_of_function(std::string_view origin, scripts::Grammar grammar);
// Of JavaScript's modules, those that it takes no more than loading to count.
std::optional<Topic> topic_of_module(std::string_view name);
// Of a string that holds a command or names a secret, or of a variable that does.
std::optional<Topic> topic_of_text(std::string_view text);

// Whether some origin that has a topic cannot be written without this word.
bool is_telling_word(std::string_view word, scripts::Grammar grammar);
// Whether it starts with the name of this module of JavaScript.
bool is_telling_module(std::string_view name);

}  // namespace rea::content
