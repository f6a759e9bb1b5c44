// Strings, character by character.
#include <stdbool.h>

#include "check.h"

size_t text_length(const char *text) {
  const char *end = text;
  while (*end) end++;
  return end - text;
}
RETURNS(text_length, TEXT)

int text_compare(const char *a, const char *b) {
  while (*a && *a == *b) {
    a++;
    b++;
  }
  return (unsigned char)*a - (unsigned char)*b;
}
CHECK(text_compare, SEE(f(TEXT, TEXT)); SEE(f(TEXT_OF("a"), TEXT_OF("aaab"))))

size_t copy_bounded(char *to, const char *from, size_t capacity) {
  size_t length = 0;
  if (capacity == 0) return 0;
  for (; length + 1 < capacity && from[length]; length++) to[length] = from[length];
  to[length] = '\0';
  return length;
}
RETURNS(copy_bounded, BYTES(n), TEXT, n)

void reverse_text(char *text) {
  char *end = text;
  while (*end) end++;
  while (end - text > 1) {
    char first = *text;
    *text++ = *--end;
    *end = first;
  }
}
CHECK(reverse_text, f(TEXT))

char *to_upper_case(char *text) {
  for (char *at = text; *at; at++)
    if (*at >= 'a' && *at <= 'z') *at -= 'a' - 'A';
  return text;
}
RETURNS(to_upper_case, TEXT)

int count_words(const char *text) {
  int words = 0;
  bool in_word = false;
  for (; *text; text++) {
    bool is_space = *text == ' ' || *text == '\t' || *text == '\n';
    if (!is_space && !in_word) words++;
    in_word = !is_space;
  }
  return words;
}
RETURNS(count_words, TEXT)

bool is_palindrome(const char *text, int length) {
  for (int i = 0, j = length - 1; i < j; i++, j--)
    if (text[i] != text[j]) return false;
  return true;
}
RETURNS(is_palindrome, ARRAY(char, n, (IN(0, 12) == 3)), n)

const char *find_text(const char *text, const char *wanted) {
  for (;; text++) {
    int i = 0;
    while (wanted[i] && text[i] == wanted[i]) i++;
    if (!wanted[i]) return text;
    if (!*text) return NULL;
  }
}
RETURNS(find_text, TEXT_OF("ab"), ONE_OF("", "a", "abb", "babab"))

char *trim(char *text) {
  while (*text == ' ' || *text == '\t') text++;
  char *end = text;
  for (char *at = text; *at; at++)
    if (*at != ' ' && *at != '\t') end = at + 1;
  *end = '\0';
  return text;
}
RETURNS(trim, TEXT_OF("  \tab"))

void rot13(char *text) {
  for (; *text; text++) {
    if (*text >= 'a' && *text <= 'z')
      *text = 'a' + (*text - 'a' + 13) % 26;
    else if (*text >= 'A' && *text <= 'Z')
      *text = 'A' + (*text - 'A' + 13) % 26;
  }
}
CHECK(rot13, f(TEXT))

int remove_character(char *text, char unwanted) {
  char *out = text;
  int removed = 0;
  for (; *text; text++) {
    if (*text == unwanted)
      removed++;
    else
      *out++ = *text;
  }
  *out = '\0';
  return removed;
}
RETURNS(remove_character, TEXT_OF("abc\xff"), "ab\xff"[n % 3])

bool has_prefix(const char *text, const char *prefix) {
  while (*prefix)
    if (*text++ != *prefix++) return false;
  return true;
}
RETURNS(has_prefix, TEXT_OF("ab"), ONE_OF("", "a", "ab", "bba"))

const char *file_extension(const char *path) {
  const char *dot = NULL;
  for (; *path; path++) {
    if (*path == '.') dot = path;
    if (*path == '/') dot = NULL;
  }
  return dot ? dot + 1 : "";
}
RETURNS(file_extension, TEXT_OF("abc./"))

bool is_identifier(const char *text) {
  if (!*text || (*text >= '0' && *text <= '9')) return false;
  for (; *text; text++) {
    char c = *text;
    if (!(c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9')))
      return false;
  }
  return true;
}
RETURNS(is_identifier, TEXT)

int split_fields(char *line, char **fields, int capacity) {
  int count = 0;
  while (count < capacity) {
    fields[count++] = line;
    while (*line && *line != ',') line++;
    if (!*line) break;
    *line++ = '\0';
  }
  return count;
}
RETURNS(split_fields, TEXT_OF("abc,"), BYTES(8 * n), n)

bool are_anagrams(const char *a, const char *b) {
  int counts[256] = {0};
  while (*a) counts[(unsigned char)*a++]++;
  while (*b) counts[(unsigned char)*b++]--;
  for (int i = 0; i < 256; i++)
    if (counts[i]) return false;
  return true;
}
RETURNS(are_anagrams, ONE_OF("stop", "pots", "post\xff", ""), ONE_OF("tops", "spot", "\xffstop", "top"))

bool wildcard_match(const char *pattern, const char *text) {
  const char *star = NULL, *resume = NULL;
  while (*text) {
    if (*pattern == '*') {
      star = pattern++;
      resume = text;
    } else if (*pattern == '?' || *pattern == *text) {
      pattern++;
      text++;
    } else if (star) {
      pattern = star + 1;
      text = ++resume;
    } else {
      return false;
    }
  }
  while (*pattern == '*') pattern++;
  return !*pattern;
}
RETURNS(wildcard_match, ONE_OF("*", "a*b", "?a*", "*ab*ba**", "a"), TEXT_OF("ab"))

void to_snake_case(char *out, const char *name) {
  for (int i = 0; name[i]; i++) {
    if (name[i] >= 'A' && name[i] <= 'Z') {
      if (i > 0) *out++ = '_';
      *out++ = name[i] | 0x20;
    } else {
      *out++ = name[i];
    }
  }
  *out = '\0';
}
CHECK(to_snake_case, f(BYTES(96), TEXT))

size_t count_code_points(const char *text) {
  size_t count = 0;
  while (*text) count += (*text++ & 0xc0) != 0x80;
  return count;
}
RETURNS(count_code_points, TEXT)

int longest_unique_run(const unsigned char *text) {
  short last_seen[256];
  for (int i = 0; i < 256; i++) last_seen[i] = -1;
  int best = 0, start = 0;
  for (int i = 0; text[i]; i++) {
    if (last_seen[text[i]] >= start) start = last_seen[text[i]] + 1;
    last_seen[text[i]] = i;
    if (i - start + 1 > best) best = i - start + 1;
  }
  return best;
}
RETURNS(longest_unique_run, (unsigned char *)TEXT)

size_t narrow_text(char *out, const uint16_t *wide, size_t count) {
  size_t i;
  for (i = 0; i < count && wide[i]; i++) out[i] = wide[i] < 0x80 ? wide[i] : '?';
  out[i] = '\0';
  return i;
}
RETURNS(narrow_text, BYTES(n + 1), ARRAY(uint16_t, n, IN(0, 300)), n)
