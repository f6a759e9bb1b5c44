"""A small x86-64 kernel, laid out and stripped as a distribution's is."""

import struct

from native_programs import compile_object, run

TEXT = 0xffffffff81000000
TABLES = TEXT + 0x101000

SCRIPT = f"""
SECTIONS {{
  .text {TEXT:#x} : {{ _stext = .; *(.text .text.*) }}
  .rodata {TEXT + 0x100000:#x} : {{
    *(.rodata .rodata.*) . = {TABLES:#x}; *(.kallsyms) . = {TABLES + 0x8000:#x};
    __start_ro_after_init = .; *(.data..ro_after_init)
  }}
  __param : {{ *(__param) }}
  __bug_table : {{ *(__bug_table) }}
  .data : {{ *(.data .bss) }}
  .init.text : {{ *(.init.text) }}
  .altinstr_replacement : {{ *(.altinstr_replacement) }}
  .data..percpu 0 : AT({TEXT + 0x200000:#x}) {{ *(.data..percpu) }}
  /DISCARD/ : {{ *(.eh_frame .comment) }}
}}
"""

SOURCE = r"""
#define IN(name) __attribute__((section(name), used))
#define KEPT __attribute__((noinline, optnone))
IN("__param") const long parameter = 1;
IN(".data..ro_after_init") int booted;
IN(".data..percpu") char stack[0x4000];
IN(".data..percpu") long wakeups;
struct task { char name[0x1230]; int uid; };
long jiffies;
%(extra)s
asm(".globl __fentry__; __fentry__: nop; ret");
KEPT void printk(const char* text) { jiffies += *text; }
KEPT void wake(void) { asm volatile("incq %%%%gs:%%0" : "+m"(wakeups)); }
int may_write(struct task* task) {
  asm volatile("call __fentry__");
  if (%(refused)s) { printk("write refused\n"); return -1; }
  return booted;
}
void warn(void) {
  asm volatile("1: lea 2f(%%%%rip), %%%%rdi; .pushsection __bug_table, \"aw\"; "
               "2: .long 1b - ., %%c0 - ., %%c1 - .; .short %%c2, 0; .popsection"
               : : "i"("%(warning)s"), "i"("fs/write.c"), "i"(__LINE__) : "rdi");
}
IN(".init.text") void start_kernel(void) { booted = 1; printk("kernel started\n"); }
asm(".pushsection .altinstr_replacement, \"ax\"; .rept 60; call wake; %(patch)s; .endr; .popsection");
#define FILLER(n) long filler##n(void) { return jiffies + 1##n; }
#define TEN(n) FILLER(n##0) FILLER(n##1) FILLER(n##2) FILLER(n##3) FILLER(n##4) \
  FILLER(n##5) FILLER(n##6) FILLER(n##7) FILLER(n##8) FILLER(n##9)
#define HUNDRED(n) TEN(n##0) TEN(n##1) TEN(n##2) TEN(n##3) TEN(n##4) \
  TEN(n##5) TEN(n##6) TEN(n##7) TEN(n##8) TEN(n##9)
HUNDRED(1) HUNDRED(2) HUNDRED(3)
"""
USUAL = {"extra": "", "refused": "task->uid == 0x2000", "patch": "lfence", "warning": "bad length"}


def kallsyms(symbols, release, stowaway):
    """The tables of that release of Linux, for rows of address, type and name."""
    alignment = 4 if release >= (7, 0) else 8
    tokens = [bytes([code]) if 32 < code < 127 else b"" for code in range(256)]
    tokens[1] = b"filler"
    names = [(kind + name).encode().replace(b"filler", b"\1") for _, kind, name in symbols]
    names = [bytes([len(name)]) + name for name in names]
    starts = [sum(len(token) + 1 for token in tokens[:code]) for code in range(256)]
    markers = [sum(map(len, names[:index])) for index in range(0, len(names), 256)]

    def joined(*tables):
        return b"".join(table + bytes(-len(table) % alignment) for table in tables)

    def offsets(offset_of):
        return b"".join(struct.pack("<i", offset_of(index, row[0])) for index, row in enumerate(symbols))

    head = joined(struct.pack("<I", len(names)), b"".join(names), struct.pack(f"<{len(markers)}I", *markers))
    head += stowaway
    middle = joined(b"\0".join(tokens) + b"\0", struct.pack("<256H", *starts))
    order = bytes(3 * len(names))
    if release >= (7, 0):
        place = TABLES + len(head + middle)
        return head + middle + joined(offsets(lambda index, address: address - place - 4 * index), order)
    relative = offsets(lambda _, address: address - TEXT if release >= (6, 15)
                       else address if address < TEXT else TEXT - 1 - address)
    places = joined(relative, struct.pack("<Q", TEXT))
    return head + middle + places + order if release >= (6, 4) else places + head + joined(order) + middle


def link_kernel(output, release=(6, 12), stowaway=b"", **changes):
    """Returns its file, and the address of each symbol."""
    code = compile_object(output, "x86_64-linux-gnu", "-fno-pic", "-mcmodel=kernel", "-fno-common",
                          source=SOURCE % (USUAL | changes))
    script, tables = output.with_suffix(".lds"), output.with_suffix(".tables")
    script.write_text(SCRIPT)

    def link(*flags):
        source = f'asm(".section .kallsyms, \\"a\\"; .incbin \\"{tables}\\"");'
        run("ld.lld", "-T", script, "-e", "start_kernel", *flags, code,
            compile_object(output.with_suffix(".kallsyms"), "x86_64-linux-gnu", source=source), "-o", output)

    tables.write_bytes(b"\0")
    link()
    symbols = [(int(address, 16), kind, name)
               for address, kind, name in map(str.split, run("llvm-nm-19", "-n", output).splitlines())]
    # Later releases have no variables at zero.
    listed = [row for row in symbols if release < (6, 15) or row[0] >= TEXT]
    tables.write_bytes(kallsyms(listed, release, stowaway))
    link("--strip-all")
    # What the boot code adjusts if it moves the kernel.
    output.write_bytes(output.read_bytes() + struct.pack(
        "<42I", 0, 0, *(address & 0xffffffff for address, _, _ in symbols[-60:-20])))
    return output, {name: address for address, _, name in symbols}
