#pragma once

// Included ahead of every file that Clang reads. Cap'n Proto 0.9 expects C++20 to reverse these
// comparisons, which Clang 16 and later rightly refuse (P2468). We never call them.
namespace kj {
class StringPtr;
bool operator==(const char* left, const StringPtr& right);
bool operator!=(const char* left, const StringPtr& right);
}  // namespace kj
