// A rewrite that forgets to skip dashes.
#include <stdio.h>

__attribute__((noinline)) unsigned check_digit(const char *text) {
  unsigned total = 0;
  for (; *text; text++) total = total * 3 + (unsigned char)*text;
  return total % 10;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) printf("%s %u\n", argv[i], check_digit(argv[i]));
  return 0;
}
