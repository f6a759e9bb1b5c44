// Prints a check digit for each argument. Stands in for a program whose source you do not have.
#include <stdio.h>

__attribute__((noinline)) unsigned check_digit(const char *code) {
  unsigned sum = 0;
  for (; *code; code++) {
    if (*code != '-') sum = sum * 3 + (unsigned char)*code;
  }
  return sum % 10;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) printf("%s %u\n", argv[i], check_digit(argv[i]));
  return 0;
}
