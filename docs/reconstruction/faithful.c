// A rewrite that behaves the same. Its extra function moves check_digit to another address.
#include <stdio.h>

const char *version(void) { return "rewrite 1"; }

__attribute__((noinline)) unsigned check_digit(const char *text) {
  unsigned total = 0;
  while (*text) {
    if (*text != '-') total = total * 3 + (unsigned char)*text;
    text++;
  }
  return total % 10;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) printf("%s %u\n", argv[i], check_digit(argv[i]));
  return 0;
}
