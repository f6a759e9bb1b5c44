#pragma once

// Include toml++ through this. Its parser asserts things of its input, such as that a key follows a "[", and
// would abort where it otherwise goes on to report the error.
#define TOML_ASSERT(expression) static_assert(true)
#include <toml++/toml.h>
