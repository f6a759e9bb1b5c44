// Exercises on strings.
#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

bool is_isogram(const char *word) {
  uint32_t seen = 0;
  for (; *word; word++) {
    if (!isalpha((unsigned char)*word)) continue;
    uint32_t bit = 1u << (tolower((unsigned char)*word) - 'a');
    if (seen & bit) return false;
    seen |= bit;
  }
  return true;
}
RETURNS(is_isogram, TEXT)

char *acronym(const char *phrase, char *out) {
  char *end = out;
  for (size_t i = 0; phrase[i]; i++)
    if (isalpha((unsigned char)phrase[i]) && (i == 0 || strchr(" -_", phrase[i - 1])))
      *end++ = toupper((unsigned char)phrase[i]);
  *end = '\0';
  return out;
}
RETURNS(acronym, TEXT, BYTES(64))

void vigenere(char *text, const char *key) {
  size_t length = strlen(key), used = 0;
  for (; *text; text++) {
    char base = *text >= 'a' && *text <= 'z' ? 'a' : *text >= 'A' && *text <= 'Z' ? 'A' : 0;
    if (base) *text = base + (*text - base + key[used++ % length] - 'a') % 26;
  }
}
CHECK(vigenere, f(TEXT, ONE_OF("lemon", "z", "key")))

size_t expand_tabs(const char *in, char *out, unsigned width) {
  size_t size = 0, column = 0;
  for (char c; (c = *in++);) {
    if (c == '\t') {
      do out[size++] = ' ';
      while (++column % width);
    } else {
      out[size++] = c;
      column = c == '\n' ? 0 : column + 1;
    }
  }
  out[size] = 0;
  return size;
}
RETURNS(expand_tabs, TEXT_OF("abc\t\n"), BYTES(330), IN(1, 8))

int wrap_lines(char *text, int width) {
  char *line = text, *space = NULL;
  int lines = 1;
  for (char *p = text; *p; p++) {
    if (*p == ' ') space = p;
    if (p - line >= width && space) {
      *space = '\n';
      line = space + 1;
      space = NULL;
      lines++;
    }
  }
  return lines;
}
RETURNS(wrap_lines, TEXT_OF("abcd "), IN(3, 15))

int first_lonely(const char *text) {
  unsigned short counts[256] = {0};
  for (int i = 0; text[i]; i++) counts[(unsigned char)text[i]]++;
  for (int i = 0; text[i]; i++)
    if (counts[(unsigned char)text[i]] == 1) return i;
  return -1;
}
RETURNS(first_lonely, TEXT)

int longest_mirror(const char *text, int *start) {
  int length = strlen(text), best = 0;
  for (int centre = 0; centre < 2 * length - 1; centre++) {
    int left = centre / 2, right = left + centre % 2;
    while (left >= 0 && right < length && text[left] == text[right]) left--, right++;
    if (right - left - 1 > best) {
      best = right - left - 1;
      *start = left + 1;
    }
  }
  return best;
}
RETURNS(longest_mirror, TEXT, INTS(1))

void prefix_function(const char *pattern, size_t *border) {
  if (!*pattern) return;
  border[0] = 0;
  for (size_t i = 1, k = 0; pattern[i]; i++) {
    while (k > 0 && pattern[i] != pattern[k]) k = border[k - 1];
    if (pattern[i] == pattern[k]) k++;
    border[i] = k;
  }
}
CHECK(prefix_function, f(TEXT, BYTES(328)))

bool is_rotation(const char *a, const char *b) {
  char doubled[96];
  if (strlen(a) != strlen(b) || strlen(a) * 2 >= sizeof doubled) return false;
  strcpy(doubled, a);
  strcat(doubled, a);
  return strstr(doubled, b) != NULL;
}
RETURNS(is_rotation, ONE_OF("abcd", "cdab", "ab"), ONE_OF("bcda", "acbd", "ba"))

int natural_order(const char *a, const char *b) {
  while (*a && *b) {
    if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
      unsigned long x = 0, y = 0;
      while (isdigit((unsigned char)*a)) x = x * 10 + (*a++ - '0');
      while (isdigit((unsigned char)*b)) y = y * 10 + (*b++ - '0');
      if (x != y) return x < y ? -1 : 1;
    } else if (*a != *b) {
      break;
    } else {
      a++, b++;
    }
  }
  return (unsigned char)*a - (unsigned char)*b;
}
RETURNS(natural_order, TEXT_OF("a012"), TEXT_OF("a012"))

void slugify(char *text) {
  char *out = text;
  bool gap = false;
  for (const char *in = text; *in; in++) {
    if (isalnum((unsigned char)*in)) {
      if (gap && out != text) *out++ = '-';
      *out++ = tolower((unsigned char)*in);
    }
    gap = out == text || !isalnum((unsigned char)*in);
  }
  *out = 0;
}
CHECK(slugify, f(TEXT))

void pig_latin(const char *word, char *out) {
  size_t onset = strcspn(word, "aeiou");
  strcpy(out, word + onset);
  strncat(out, word, onset);
  strcat(out, onset ? "ay" : "way");
}
CHECK(pig_latin, f(TEXT, BYTES(64)))

size_t shared_prefix(char **words, size_t count) {
  if (count == 0) return 0;
  for (size_t at = 0;; at++)
    for (size_t i = 0; i < count; i++)
      if (!words[i][at] || words[i][at] != words[0][at]) return at;
}
RETURNS(shared_prefix, ARRAY(char *, n % 4, ONE_OF("flower", "flow", "flight")), n % 4)

void rail_fence(const char *text, int rails, char *out) {
  int length = strlen(text), cycle = 2 * rails - 2;
  for (int rail = 0; rail < rails; rail++)
    for (int i = 0; i + rail < length; i += cycle) {
      *out++ = text[i + rail];
      if (rail != 0 && rail != rails - 1 && i + cycle - rail < length) *out++ = text[i + cycle - rail];
    }
  *out = 0;
}
CHECK(rail_fence, f(TEXT, IN(2, 6), BYTES(48)))

char *add_binary(const char *a, const char *b, char out[48]) {
  int i = (int)strlen(a) - 1, j = (int)strlen(b) - 1, carry = 0;
  char *p = out + 47;
  *p = 0;
  while (i >= 0 || j >= 0 || carry) {
    if (i >= 0) carry += a[i--] - '0';
    if (j >= 0) carry += b[j--] - '0';
    *--p = '0' + carry % 2;
    carry /= 2;
  }
  return p;
}
RETURNS(add_binary, TEXT_OF("01"), TEXT_OF("01"), BYTES(48))

void ellipsize(char *text, size_t limit) {
  size_t length = strlen(text);
  if (length <= limit || limit < 5) return;
  size_t head = (limit - 3) / 2, tail = limit - 3 - head;
  memmove(text + head + 3, text + length - tail, tail + 1);
  memcpy(text + head, "...", 3);
}
CHECK(ellipsize, f(TEXT, IN(0, 30)))

bool is_isomorphic(const unsigned char *a, const unsigned char *b) {
  unsigned char forward[256] = {0}, backward[256] = {0};
  for (; *a && *b; a++, b++) {
    if (!forward[*a] && !backward[*b]) {
      forward[*a] = *b;
      backward[*b] = *a;
    } else if (forward[*a] != *b) {
      return false;
    }
  }
  return *a == *b;
}
RETURNS(is_isomorphic, (void *)ONE_OF("egg", "paper", "bar"), (void *)ONE_OF("add", "title", "xyz"))

const char *reply_to(const char *remark) {
  bool upper = false, lower = false;
  char last = 0;
  for (; *remark; remark++) {
    upper |= *remark >= 'A' && *remark <= 'Z';
    lower |= *remark >= 'a' && *remark <= 'z';
    if (!isspace((unsigned char)*remark)) last = *remark;
  }
  if (!last) return "Nothing?";
  if (upper && !lower) return last == '?' ? "Ask quietly." : "Too loud.";
  return last == '?' ? "Yes." : "I see.";
}
RETURNS(reply_to, TEXT_OF("ABCDa ?"))

int count_syllables(const char *word) {
  int count = 0, in_vowel = 0;
  size_t i;
  for (i = 0; word[i]; i++) {
    char c = word[i] | 0x20;
    int vowel = c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' || c == 'y';
    count += vowel && !in_vowel;
    in_vowel = vowel;
  }
  if (i > 2 && word[i - 1] == 'e' && word[i - 2] != 'l') count--;
  return count > 0 ? count : 1;
}
RETURNS(count_syllables, TEXT)

void mask_digits(char *text, int keep) {
  for (size_t i = strlen(text); i-- > 0;)
    if (text[i] >= '0' && text[i] <= '9' && keep-- <= 0) text[i] = '*';
}
CHECK(mask_digits, f(TEXT, IN(0, 6)))
