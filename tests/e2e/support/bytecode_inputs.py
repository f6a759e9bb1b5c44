"""Makes .NET, WebAssembly and Python bytecode, and reads it with monodis, wasm-objdump and `dis`.

Each `by_…` gives a list of (name, instructions), and each `…_line` brings one of REA's lines to the same
form: its offset, its mnemonic, and as much of its operand as both spell alike."""
import importlib.util
import json
import marshal
import re
import struct
import subprocess
import sys

PLAIN_TEXT = r"[ !#-\[\]-~]{0,300}"


def output(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout.decode(errors="replace")


def compile_csharp(folder, source, *flags, name="Shop.dll"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "source.cs").write_text(source)
    kind = "exe" if name.endswith(".exe") else "library"
    output("mcs", "-unsafe", f"-target:{kind}", f"-out:{folder / name}", *flags, folder / "source.cs")
    return folder / name


def assemble_wasm(folder, text, names=True):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "source.wat").write_text(text)
    flags = ["--enable-all", "--debug-names"] if names else ["--enable-all"]
    output("wat2wasm", *flags, "-o", folder / "shop.wasm", folder / "source.wat")
    return folder / "shop.wasm"


def compile_python(source, time=0):
    """For the Python that runs the tests."""
    header = importlib.util.MAGIC_NUMBER + struct.pack("<III", 0, time, len(source))
    return header + marshal.dumps(compile(source, "shop.py", "exec"))


def il_operand(mnemonic, text, place):
    if re.match(r"b(r(?!eak)|eq|g|l|ne)|leave|switch", mnemonic):
        return [place(each) for each in re.findall(r"(?:IL_|0x)([0-9a-f]+)", text)]
    if mnemonic == "ldstr":
        return text if re.fullmatch(f'"{PLAIN_TEXT}"', text) else None
    if re.fullmatch(r"call(virt)?|newobj|(ld|st)s?flda?|ld(virt)?ftn", mnemonic):
        return re.search(r"::('[^']*'|[^<( ]+)", text)[1].strip("'") if "::" in text else None
    if re.fullmatch(r"ldc\.i[48](\.s)?|(ld|st)(loc|arg)a?(\.s)?", mnemonic):
        return int(text, 0) % (1 << {"ldc.i8": 64, "ldc.i4.s": 8}.get(mnemonic, 32))
    return None


def by_monodis(path):
    methods = []
    listing = output("monodis", path)
    for method in re.findall(r"\.method .*?// end of (?:global )?method [^\n]*", listing, re.S):
        text = re.sub(r",?\n\s+(?=IL_\w+[,)])", " ", method)
        lines = re.findall(r"^\s*IL_(\w+):  (\S+) ?(.*)", text, re.M)
        own_name = method.rsplit(" method ", 1)[1].split("::", 1)[-1].strip("'").split(".")[-1]
        methods.append((own_name, [(int(at, 16), name, il_operand(name, rest, lambda label: int(label, 16)))
                                   for at, name, rest in lines]))
    return methods


def il_line(start, address, mnemonic, rest):
    rest = re.sub(r" ; (catch|filter|finally|fault) .*0x\w+$", "", " " + rest)[1:]
    return address - start, mnemonic, il_operand(mnemonic, rest, lambda target: int(target, 16) - start)


def wasm_operand(mnemonic, text):
    if re.fullmatch(r"i(32|64)\.const", mnemonic):
        return int(text.split()[0]) % (1 << int(mnemonic[1:3]))
    if re.match(r"local\.|global\.|br(_if|_table)?$", mnemonic):
        return re.match(r"[\d ]*", text)[0].split()
    return None


def by_wasm_objdump(path):
    """A function goes by its address, and so does a callee, unless it is imported."""
    parts = re.split(r"^([0-9a-f]+) func\[(\d+)\].*", output("wasm-objdump", "-d", path), flags=re.M)
    addresses = {index: int(address, 16) for address, index in zip(parts[1::3], parts[2::3])}

    def operand(name, rest):
        if name in ("call", "return_call", "ref.func"):
            return addresses.get(rest.split()[0], "import")
        return int(rest.split()[1]) if re.search(r"\.(load|store)", name) else wasm_operand(name, rest)
    return [(int(address, 16), [(int(at, 16), name, operand(name, rest)) for at, name, rest in
                                re.findall(r"^ (\w+): [^|]*\| +(?!local\[)([a-z]\S*) ?(.*)", body, re.M)])
            for address, body in zip(parts[1::3], parts[3::3])]


def wasm_line(address, mnemonic, rest, callees):
    if mnemonic in ("call", "return_call", "ref.func"):
        return address, mnemonic, "import" if rest.startswith('"') else callees[address]
    if re.search(r"\.(load|store)", mnemonic):
        return address, mnemonic, int((re.findall(r"offset=(\d+)", rest) or [0])[0])
    return address, mnemonic, wasm_operand(mnemonic, rest)


DIS = r"""
import dis, json, marshal, re, sys
def operand(each):
    if each.opname == "END_ASYNC_FOR":
        return each.arg
    if each.opcode in dis.hasjrel + dis.hasjabs:
        return each.argval
    if each.opcode in dis.hasconst:
        value = code.co_consts[each.arg]
        is_plain = isinstance(value, str) and re.fullmatch(sys.argv[2], value)
        return value if is_plain else str(value) if type(value) is int and abs(value) < 2 ** 31 else None
    if each.opcode in dis.hasname + dis.haslocal + dis.hasfree:
        return ", ".join(each.argval) if isinstance(each.argval, tuple) else each.argval
    return each.arg
found, codes = [], [marshal.loads(open(sys.argv[1], "rb").read()[16:])]
for code in codes:
    inner = [each for each in code.co_consts if type(each) is type(code)]
    codes += [each for each in inner if all(each is not known for known in codes)]
    lines, start = [], None
    for each in dis.get_instructions(code):
        start = each.offset if start is None else start
        if each.opname != "EXTENDED_ARG":
            lines.append((start, each.opname, operand(each)))
            start = None
    found.append((code.co_name, lines))
print(json.dumps(found))
"""


def by_dis(path, python=sys.executable):
    return [(name, [tuple(line) for line in lines])
            for name, lines in json.loads(output(python, "-S", "-c", DIS, path, PLAIN_TEXT))]


def python_line(start, address, mnemonic, rest):
    rest = re.sub(r" ; handler at depth .*0x\w+$|^ ; unused argument \d+$", "", " " + rest)[1:]
    if mnemonic in ("LOAD_CONST", "RETURN_CONST", "KW_NAMES"):
        is_small = re.fullmatch(r"-?\d+", rest) and abs(int(rest)) < 2 ** 31
        operand = rest[1:-1] if re.fullmatch(f'"{PLAIN_TEXT}"', rest) else rest if is_small else None
    elif rest.startswith("0x"):
        operand = int(rest, 16) - start
    elif rest[:1].isdigit():
        operand = int(rest.split()[0])
    else:
        operand = re.sub(r" \(.*|#\d+|'", "", rest) if rest else None
    return address - start, mnemonic, operand
