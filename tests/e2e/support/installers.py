"""Makes installers: with their own tools where Debian has them, and otherwise byte by byte."""
import importlib.util
import marshal
import struct
import subprocess
import sys
import zlib

from packages import write, write_tree


def run(*command, cwd=None, data=None):
    return subprocess.run(list(map(str, command)), cwd=cwd, input=data, check=True,
                          capture_output=True).stdout


def nsis(folder, files, settings="SetCompressor /SOLID lzma", script=""):
    write_tree(folder / "files", files)
    write(folder / "setup.nsi", f"""{settings}
        OutFile setup.exe
        InstallDir "$PROGRAMFILES\\Demo"
        Section
        SetOutPath $INSTDIR
        File /r files/*
        {script}
        SectionEnd""".encode())
    run("makensis", "setup.nsi", cwd=folder)
    return folder / "setup.exe"


def makeself(folder, files, *flags, startup="./setup.sh"):
    tree = write_tree(folder / "files", files)
    run("makeself", "--nomd5", "--nocrc", "--packaging-date", "today", *flags, "files", "setup.run", "Demo",
        startup, cwd=tree.parent)
    return folder / "setup.run"


def msi(folder, files, actions="", at_startup=""):
    """The files go to Program Files/Demo App, or to its one subfolder, lib. `at_startup` is the content of a
    component in the Startup folder."""
    write_tree(folder / "files", files)

    def components(prefix):
        return "".join(
            f'<Component Id="c{number}" Guid="00000000-0000-0000-0000-{number:012}">'
            f'<File Id="f{number}" Name="{path.removeprefix(prefix)}" Source="files/{path}"/></Component>'
            for number, path in enumerate(files) if path.startswith(prefix) and "/" not in path[len(prefix):])

    references = "".join(f'<ComponentRef Id="c{number}"/>' for number in range(len(files)))
    if at_startup:
        references += '<ComponentRef Id="start"/>'
        at_startup = ('<Directory Id="StartupFolder"><Component Id="start" '
                      f'Guid="30000000-0000-0000-0000-000000000000">{at_startup}</Component></Directory>')
    write(folder / "setup.wxs", f"""<Wix xmlns="http://schemas.microsoft.com/wix/2006/wi">
        <Product Id="10000000-0000-0000-0000-000000000000" Name="Demo" Language="1033" Version="1.0"
                 Manufacturer="Demo" UpgradeCode="20000000-0000-0000-0000-000000000000">
        <Package Compressed="yes"/><Media Id="1" Cabinet="media.cab" EmbedCab="yes"/>
        <Directory Id="TARGETDIR" Name="SourceDir">{at_startup}<Directory Id="ProgramFilesFolder">
        <Directory Id="APP" Name="Demo App">{components("")}
        <Directory Id="LIB" Name="lib">{components("lib/")}</Directory></Directory></Directory></Directory>
        <Feature Id="All" Level="1">{references}</Feature>{actions}</Product></Wix>""".encode())
    run("wixl", "-o", "setup.msi", "setup.wxs", cwd=folder)
    return folder / "setup.msi"


def cabinet_of(data, *files):
    """One stored folder that holds `data`, and files of (name, offset, size) in it."""
    listing = b"".join(struct.pack("<IIHHHH", size, offset, 0, 33, 0, 0) + name + b"\0"
                       for name, offset, size in files)
    start = 44 + len(listing)
    block = struct.pack("<IHH", 0, len(data), len(data)) + data
    return (struct.pack("<4s4xI4xI4xBBHHHHH", b"MSCF", start + len(block), 44, 3, 1, 1, len(files), 0, 0, 0)
            + struct.pack("<IHH", start, 1, 0) + listing + block)


def bytecode(source, name="main.py"):
    return marshal.dumps(compile(source, name, "exec"))


def pyz_of(modules):
    """Of dotted names and their sources. A name that another continues is a package's."""
    body, table = b"", []
    for name, source in modules.items():
        packed = zlib.compress(bytecode(source, name))
        is_package = any(other.startswith(name + ".") for other in modules)
        table.append((name, (int(is_package), 17 + len(body), len(packed))))
        body += packed
    header = b"PYZ\0" + importlib.util.MAGIC_NUMBER + struct.pack(">I", 17 + len(body))
    return header + bytes(5) + body + marshal.dumps(table)


def pyinstaller_archive(*members):
    """Of (name, kind, bytes), to follow a program."""
    body, table = b"", b""
    for name, kind, data in members:
        packed = data if kind in "zo" else zlib.compress(data)
        padded = name.encode() + bytes(16 - (18 + len(name)) % 16)
        table += struct.pack(">IIIIBc", 18 + len(padded), len(body), len(packed), len(data), packed != data,
                             kind.encode()) + padded
        body += packed
    version = sys.version_info.major * 100 + sys.version_info.minor
    return body + table + struct.pack(">8sIIII64s", b"MEI\14\13\12\13\16", len(body) + len(table) + 88,
                                      len(body), len(table), version, b"libpython3.so")


def bz_image(packed, size):
    """Two sectors of setup code, then a decompressor around the kernel."""
    payload = packed if packed.startswith(b"\x1f\x8b") else packed + struct.pack("<I", size)
    setup = bytes(0x1F1) + b"\1".ljust(0x11, b"\0") + struct.pack("<4sH64xII", b"HdrS", 0x20F, 16,
                                                                  len(payload))
    return setup.ljust(1024, b"\0") + b"before the data " + payload + b"decompressor"
