#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// ICU's `en` order at default attributes, whatever the process locale: it enters content ids.
// All of these are safe on any thread and open no file.
namespace rea {

bool icu_less(std::string_view left, std::string_view right);

// Keys compare bytewise as their texts do under icu_less; faster for sorting long lists.
std::string icu_sort_key(std::string_view text);

// The positions of `texts`, sorted stably. `between_keys` may throw, to end a long sort.
std::vector<std::uint32_t> icu_order(std::span<const std::string_view> texts,
                                     const std::function<void()>& between_keys = {});

// Sorts stably and drops exact repeats.
void icu_sort_unique(std::vector<std::string>& texts);

// `text` must be valid UTF-8.
std::string to_nfc(std::string_view text);

}  // namespace rea
