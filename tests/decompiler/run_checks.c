// usage: run_checks hash|trace LIBRARY RECOMPILED|- NAME...
//
// Runs the check of each function in a child, on the library's NAME or else on recompiled_NAME, and prints
// "= NAME OUTCOME". A trace also prints, before that, each value drawn and seen.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define COUNT(array) (sizeof array / sizeof *array)
#define TRACE(...) (trace ? (void)fprintf(trace, __VA_ARGS__) : (void)0)

enum { ROUNDS = 200, EDGES = 48, ARENA_SIZE = 1 << 20, GAP = 32 };

// Above 4 GB, so that a pointer cut to 32 bits crashes.
static unsigned char* const arena = (unsigned char*)0x200000000000;
static size_t arena_used;
static uint64_t seed, hash, last_any;
static int round_number, any_count;
static FILE* trace;
static void* library;

static uint64_t mix(uint64_t x) {
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  return x ^ x >> 32;
}

static uint64_t next(void) {
  return mix(seed += 0x9e3779b97f4a7c15);
}

// Each side of each width's limits, with both signs.
static uint64_t edge(unsigned index) {
  static const int widths[EDGES / 6] = {0, 7, 8, 15, 16, 31, 32, 63};
  uint64_t limit = 1ull << widths[index / 6];
  return (index % 2 ? -limit : limit) + index / 2 % 3 - 1;
}

static uint64_t any(void) {
  // The first two values of a check each take every edge, in rounds of their own.
  if (any_count < 2 && round_number / EDGES == any_count) return edge(round_number % EDGES);
  switch (next() % 8) {
    case 0:
    case 1: return edge(next() % EDGES);
    case 2: return last_any + next() % 3 - 1;
    case 3: return next() % 256 - 128;
    case 4: {
      uint64_t shift = next() % 64;
      return next() >> shift;
    }
    default: return next();
  }
}

uint64_t draw_any(void) {
  uint64_t value = last_any = any();
  any_count++;
  TRACE("drew %#lx\n", value);
  return value;
}

int64_t draw_in(int64_t low, int64_t high) {
  uint64_t kind = next() % 32;
  int64_t value = low + (int64_t)(next() % (uint64_t)(high - low + 1));
  if (kind < 2) value = kind ? low : high;
  if (kind == 2 && low < 0 && high > 0) value = 0;
  TRACE("drew %ld\n", value);
  return value;
}

double draw_real(void) {
  double unit = (double)(int64_t)next() / 0x1p63;
  uint64_t kind = next() % 4;
  double value = kind == 0 ? (int)(unit * 8) / 2.0 : kind == 1 ? unit * 2 : unit * 1000;
  TRACE("drew %.17g\n", value);
  return value;
}

double draw_any_real(void) {
  static const double edges[] = {0, 1, NAN, INFINITY, 1e-310, 1e-40, 3e38, 1e308, 0x1p31, 0x1p53, 0x1p63};
  if (next() % 3) return draw_real();
  double value = edges[next() % COUNT(edges)];
  if (next() % 2) value = -value;
  TRACE("drew %.17g\n", value);
  return value;
}

void* draw_bytes(size_t size) {
  unsigned char* start = arena + arena_used;
  size_t padded = (size + 15) / 16 * 16 + 2 * GAP;
  if ((arena_used += padded) > ARENA_SIZE) abort();
  for (size_t i = 0; i < padded / 8; i++) ((uint64_t*)start)[i] = next();
  return start + GAP;
}

char* draw_text(const char* alphabet) {
  static const char* const alphabets[] = {"ab", "aeiou bcdlmnrstz", "AZaz Mm09_", "0123456789",
                                          " \t\n\"\\/.,:=%<>&-+@[`{fFgG7\x7f\x80\xc3\xff"};
  if (!alphabet) alphabet = alphabets[next() % COUNT(alphabets)];
  char* text = draw_bytes(128);
  size_t length = next() % (next() % 3 ? 41 : 4), letters = strlen(alphabet);
  for (size_t i = 0; i < length; i++) text[i] = alphabet[next() % letters];
  text[length] = 0;
  TRACE("drew \"%s\"\n", text);
  return text;
}

char* draw_choice(const char** choices) {
  size_t count = 1;
  while (choices[count]) count++;
  char* text = strcpy(draw_bytes(128), choices[next() % count]);
  TRACE("drew \"%s\"\n", text);
  return text;
}

void* find_global(const char* name) {
  return dlsym(library, name);
}

static void absorb(uint64_t value) {
  hash = mix(hash ^ value) + 1;
}

void see_integer(uint64_t value) {
  TRACE("saw %ld (%#lx)\n", value, value);
  absorb(value);
}

void see_real(double value) {
  if (isnan(value)) value = NAN;  // C promises neither its sign nor its payload
  TRACE("saw %.17g\n", value);
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  absorb(bits);
}

void see_text(const char* text) {
  TRACE(text ? "saw \"%s\"\n" : "saw no text\n", text);
  absorb(text != NULL);
  while (text && *text) absorb((unsigned char)*text++);
}

void see_address(const void* address) {
  see_integer((uintptr_t)address);
}

void see_bytes(const void* address, size_t size) {
  for (size_t i = 0; i < size; i += 8) {
    uint64_t word = 0;
    memcpy(&word, (const char*)address + i, size - i < 8 ? size - i : 8);
    TRACE("saw at +%zu: %016lx\n", i, word);
    absorb(word);
  }
}

static void* find(void* where, const char* prefix, const char* name) {
  char symbol[256];
  snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
  return dlsym(where, symbol);
}

static void run_rounds(void (*check)(void*, int), void* subject) {
  // A limit on processor time holds on a busy machine too. The alarm is for a function that blocks.
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = trace ? 5 : 1}, NULL);
  alarm(60);
  char* printed;
  size_t printed_size;
  stdout = open_memstream(&printed, &printed_size);
  for (round_number = 0; round_number < ROUNDS; round_number++) {
    int n = round_number <= 70 ? round_number : (int)(next() % 20);
    TRACE("round %d, n = %d\n", round_number, n);
    arena_used = any_count = 0;
    check(subject, n);
    see_bytes(arena, arena_used);
  }
  fclose(stdout);
  see_text(printed);
}

int main(int argc, char** argv) {
  if (argc < 4) errx(2, "usage: run_checks hash|trace LIBRARY RECOMPILED|- NAME...");
  int is_original = strcmp(argv[3], "-") == 0;
  library = dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL);
  void* subjects = is_original || !library ? library : dlopen(argv[3], RTLD_NOW);
  if (!subjects) errx(1, "%s", dlerror());

  // The child reports here, so that a function that calls exit is not taken to have finished.
  struct {
    int is_finished;
    uint64_t hash;
  }* report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (report == MAP_FAILED ||
      mmap(arena, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != arena)
    err(1, "mmap");
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

  for (int i = 4; i < argc; i++) {
    void* check = find(RTLD_DEFAULT, "check_", argv[i]);
    void* subject = find(subjects, is_original ? "" : "recompiled_", argv[i]);
    report->is_finished = 0;
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
      if (!check || !subject) _exit(1);
      if (strcmp(argv[1], "trace") == 0) trace = stdout;
      run_rounds(check, subject);
      if (trace) fflush(trace);
      report->hash = hash;
      report->is_finished = 1;
      _exit(0);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child) err(1, "fork");
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    printf("\n= %s ", argv[i]);
    if (report->is_finished)
      printf("%016lx\n", report->hash);
    else
      puts(!subject ? "missing" : signal == SIGPROF || signal == SIGALRM ? "timeout" : "crash");
  }
  return 0;
}
