"""Programs in Go, C++ and Objective-C, and ones in C that keep their strings as Rust does."""

import os
import subprocess
from pathlib import Path

from native_programs import run

BUILD = Path(os.environ.get("DEV_BUILD") or Path(__file__).parents[3] / "build").resolve()

GO = """package main

type Mirror struct {
    Host string `json:"host"`
}

var mirrors = []string{"https://one.invalid/a", "https://two.invalid/b"}
var kept interface{}

//go:noinline
func check(count int) bool {
    // EDIT
    return count < 40
}

//go:noinline
func pick(count int) string {
    if count > 2 {
        return "https://api.invalid"
    }
    return "fallback"
}

//go:noinline
func keep() { kept = &Mirror{pick(len(mirrors))} }

func main() {
    keep()
    println("starting up", check(len(mirrors)), mirrors[len(pick(1))%2])
}
"""

CLASSES = """
int note(const char*);
struct Shape {
  virtual int sides() const { return note("no sides"); }
  virtual int area() const = 0;
  virtual int describe() const;
};
struct Named { virtual int name() const { return note("no name"); } long id; };
struct Square : Shape { int area() const override; };
struct Circle : Shape, Named { int area() const override; int name() const override; };
struct Stranger { virtual int first(); virtual int second(); };
int Shape::describe() const { return note("a shape") + area(); }
int Square::area() const { return note("a square"); }
int Circle::area() const { return note("a circle"); }
int Circle::name() const { return note("named circle") + (int)id; }
int Stranger::first() { return note("first"); }
int Stranger::second() { return note("second"); }
#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
// Else clang makes copies of it that have the callers' strings in them.
__attribute__((optnone)) int note(const char* text) { return *(volatile char*)text; }
extern "C" int _purecall() { return 0; }
extern const void* const type_info_table __asm__("??_7type_info@@6B@") = nullptr;
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif
void* operator new(__SIZE_TYPE__, void* room) { return room; }
EXPORT void make(void** at) {
  new (at[0]) Square; new (at[1]) Circle; new (at[2]) Stranger; new (at[3]) Named;
}
EXPORT int measure(Shape* shape) { return note("measuring") + shape->area(); }
"""

MESSAGES = """
__attribute__((objc_root_class)) @interface Door - (int)openWide; @end
__attribute__((objc_root_class)) @interface Window - (int)closeUp:(int)force; @end
@implementation Door - (int)openWide { return 7; } @end
@implementation Window (Extras) - (int)openWide { return 8; } @end
int enter(Door* door, Window* window) { return [door openWide] + [window closeUp:3]; }
"""

# As Apple's linker has it.
MESSAGE_BY_STUB = r"""
int send(id);
__asm__(".section __TEXT,__objc_methname,cstring_literals\n Lname: .asciz \"openWide\"\n"
        ".section __DATA,__objc_selrefs,literal_pointers,no_dead_strip\n"
        ".p2align 3\n lselector: .quad Lname\n"
        ".section __TEXT,__objc_stubs,regular,pure_instructions\n .p2align 2\n"
        "_send: adrp x1, lselector@PAGE\n ldr x1, [x1, lselector@PAGEOFF]\n"
        "adrp x16, _objc_msgSend@GOTPAGE\n ldr x16, [x16, _objc_msgSend@GOTPAGEOFF]\n br x16\n .text");
""" + MESSAGES.replace("[door openWide]", "send(door)")

# As rustc lays them out: end to end, with text between them that nothing refers to.
PACKED = r"""
typedef struct { const char* text; __SIZE_TYPE__ size; } Str;
int use(const char*, __SIZE_TYPE__), format(const void*);
__asm__(".section .rodata; .ascii \"/usr/src/rustc-1.63.0/library/core/src/str.rs\";"
        "first: .ascii \"cannot openUNUSED_SETTING\"; second: .ascii \"COLOUR_SETTINGunused too\";"
        "third: .ascii \"expected  but foundand more\"; .byte 0;"
        "template: .byte 9; .ascii \"retrying \"; .byte 0xc0, 11; .ascii \" more times\"; .byte 0; .text");
#define LOCAL __attribute__((visibility("hidden"))) extern const char
LOCAL first[]; LOCAL second[]; LOCAL third[]; LOCAL template[];
static const Str pieces[] = {{third, 9}, {third + 9, 10}};
int open_it(void) { return use(first, 11) + 1; }
int colour(Str* out) { volatile Str* to = out; to->text = second; to->size = 14; return 0; }
int complain(void) { return format(pieces) + 1; }
int retry(void) { return format(template) + 1; }
"""


def build_go(output, target="linux/amd64", source=GO, strip=True):
    folder = output.with_name(output.name + ".source")
    folder.mkdir()
    (folder / "main.go").write_text(source)
    system, machine = target.split("/")
    # Compiling the runtime for another system takes seconds, so it is kept between runs.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "GOCACHE": str(BUILD / "go-cache"),
                   "GOOS": system, "GOARCH": machine, "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
    subprocess.run(["go", "build", "-ldflags=-s -w" if strip else "-ldflags=-w", "-o", output, "main.go"],
                   cwd=folder, env=environment, check=True)
    return output


def go_functions(program):
    """The address of each function of package main, by the Go tool."""
    rows = [line.split() for line in run("go", "tool", "nm", program).splitlines()]
    return {row[2]: hex(int(row[0], 16)) for row in rows if row[1] in "tT" and row[2].startswith("main.")}
