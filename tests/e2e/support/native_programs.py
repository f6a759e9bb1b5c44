"""Programs for the analysis tests, compiled on the spot, and what other tools say about them."""

import platform
import random
import re
import subprocess

TRIPLES = {"x86_64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
HOST = {"x86_64": "x86_64", "aarch64": "arm64"}[platform.machine()]

DISPATCH_CASES = 14  # for arm64, clang 19 makes no jump table of fewer than 13

# It needs no headers, so that it compiles for every platform.
SAMPLE = r"""
int puts(const char*);
char* getenv(const char*);
int atoi(const char*);
#define KEEP __attribute__((noinline))
int counter;
const char* const messages[] = {"first table entry", "second table entry"};
const __WCHAR_TYPE__* volatile wide;

KEEP int add(int value) { counter += value; return counter * 3; }
KEEP int check_licence(const char* key) {
  if (!key) return puts("licence key is missing") + 1;
  return atoi(key) == 4242;
}
KEEP int dispatch(int code) {
  switch (code) {
    case 0: return add(11) + 1;
    case 1: return puts("one") + 2;
    case 2: return add(13) * 5;
    case 3: return atoi("33") - 4;
    case 4: return add(add(17)) ^ 6;
    case 5: return counter / 7;
    case 6: return puts("six") * 9;
    case 7: return add(19) - 8;
    case 8: return puts("eight") ^ 10;
    case 9: return atoi("99") * 11;
    case 10: return add(23) | 12;
    case 11: return counter % 13;
    case 12: return puts("twelve") - 14;
    case 13: return atoi("1313") + 15;
    default: return -1;
  }
}
KEEP int from_table(int index) { return puts(messages[index & 1]) + 1; }
int main(int count, char** values) {
  wide = L"wide greeting";
  return check_licence(getenv("LICENCE_KEY")) + dispatch(count) + from_table(count);
}
"""


def run(*command):
    return subprocess.run([str(part) for part in command], check=True, capture_output=True, text=True).stdout


def generated_source(count, seed):
    """Functions of the shapes that make discovery hard, each reachable in one of several ways."""
    pick = random.Random(seed)
    lines = ["int puts(const char*); void abort(void); int g[64]; typedef int (*fn)(int);"]
    lines += [f"{'static ' if n % 2 else ''}int f{n}(int);" for n in range(count)]
    for n in range(count):
        def callee():
            return f"f{pick.randrange(min(n + 4, count))}"
        cases = " ".join(f"case {k}: return ({callee()})(x + {k}) * {k + 2};" for k in range(7))
        body = pick.choice([
            f"return x * {n + 3} + g[{n % 64}];",
            f"return ({callee()})(x ^ {n});",
            f"switch (x) {{ {cases} }} return {n};",
            f'if (x == {n}) abort(); return puts("text {n}") + ({callee()})(x);',
            f"int s = {n}; while (x-- > 0) s += ({callee()})(s) + g[x & 63]; return s;",
            f"g[{n % 64}] = x; abort(); return 0;" if n % 9 == 0 else f"return x > {n} ? x / 7 : g[x & 63];",
        ])
        lines.append(f"__attribute__((noinline, used)) int f{n}(int x) {{ {body} }}")
    lines.append("fn table[] = {" + ", ".join(f"f{n}" for n in range(0, count, 5)) + "};")
    lines.append(f"int main(int c, char** v) {{ return table[c](c) + f{count - 1}(c); }}")
    return "\n".join(lines)


def compile_elf(output, source, compiler="gcc", architecture=HOST, flags=("-O2",), suffix=".c"):
    path = output.with_name(output.name + suffix)
    path.write_text(source)
    triple = TRIPLES[architecture]
    driver = [f"{triple}-gcc"] if compiler == "gcc" else ["clang", f"--target={triple}", "-fuse-ld=lld"]
    run(*driver, "-w", *flags, path, "-o", output)
    return output


def stripped(program):
    twin = program.with_name(program.name + ".stripped")
    run("llvm-strip-19", program, "-o", twin)
    return twin


def compile_object(output, triple, *flags, source=SAMPLE):
    path = output.with_name(output.name + ".c")
    path.write_text(source)
    run("clang", f"--target={triple}", "-w", "-O2", "-fno-builtin", "-fno-stack-protector", *flags,
        "-c", path, "-o", f"{output}.o")
    return f"{output}.o"


def link_bare_elf(output, triple, *flags):
    """A shared library, which needs no C library to link."""
    run("ld.lld", "-shared", "-Bsymbolic", compile_object(output, triple, "-fPIC", *flags), "-o", output)
    return output


def link_macho(output, architecture, *flags, source=SAMPLE):
    code = compile_object(output, f"{architecture}-apple-macos11", *flags, source=source)
    run("lld", "-flavor", "darwin", "-arch", architecture, "-platform_version", "macos", "11.0", "11.0",
        "-dylib", "-undefined", "dynamic_lookup", "-U", "dyld_stub_binder", code, "-o", output)
    return output


def link_pe(output, architecture):
    triple, machine = {"x86_64": ("x86_64", "i386:x86-64"), "arm64": ("aarch64", "arm64"),
                       "x86": ("i686", "i386")}[architecture]
    definition = output.with_suffix(".def")
    definition.write_text("LIBRARY runtime.dll\nEXPORTS\nputs\ngetenv\natoi\n")
    run("llvm-dlltool-19", "-m", machine, "-d", definition, "-l", output.with_suffix(".imports.lib"))
    # One import goes through a thunk, the others straight through the address table.
    source = SAMPLE.replace("int puts", "__declspec(dllimport) int puts", 1)
    code = compile_object(output, f"{triple}-windows-msvc", source=source)
    exports = [f"/export:{name}" for name in ("main", "check_licence", "dispatch")]
    run("lld-link", "/dll", "/noentry", "/nodefaultlib", *exports, code, output.with_suffix(".imports.lib"),
        f"/out:{output}")
    return output


def function_starts(program):
    rows = [line.split() for line in run("readelf", "-sW", program).splitlines()]
    return {int(row[1], 16) for row in rows if len(row) >= 8 and row[3] == "FUNC" and row[6] != "UND"}


def direct_calls(program, architecture):
    """(source, target) of every direct call in the code sections, by GNU objdump."""
    listing = run(f"{TRIPLES[architecture]}-objdump", "-d", "--no-show-raw-insn", program)
    return {(int(source, 16), int(target, 16))
            for source, target in re.findall(r"^ *([0-9a-f]+):\t(?:call|bl)\s+([0-9a-f]+) <", listing, re.M)}


def imports_by_readobj(program, kind):
    if kind == "pe":
        return set(re.findall(r"^ +Symbol: (\S+)", run("llvm-readobj-19", "--coff-imports", program), re.M))
    listing = run("llvm-readobj-19", "--dyn-syms" if kind == "elf" else "--syms", program)
    undefined = [block for block in listing.split("Symbol {")
                 if re.search(r"Section: Undefined|^ +Type: Undef", block, re.M)]
    return {name for block in undefined for name in re.findall(r"Name: ([^\s@(]+)", block)}


def answer(mcp, tool, /, **arguments):
    return mcp.ok(tool, **arguments)["normalized_result"]


def all_items(mcp, tool, /, **arguments):
    items, offset = [], 0
    while offset is not None:
        page = answer(mcp, tool, offset=offset, limit=500, **arguments)
        items += page["items"]
        offset = page["next_offset"]
    return items
