"""Edits of 64-bit little-endian ELF files, of the kinds that no linker makes."""
import struct
from collections import namedtuple
from pathlib import Path

PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE, PT_GNU_STACK = 1, 2, 3, 4, 0x6474E551
DT_NEEDED, DT_PLTRELSZ, DT_STRSZ, DT_STRTAB = 1, 2, 10, 5

Segment = namedtuple("Segment", "type flags offset address physical stored size alignment")
Section = namedtuple("Section", "name type flags address offset size link info alignment entry_size")
Symbol = namedtuple("Symbol", "name info other section value size")
Tag = namedtuple("Tag", "tag value")
LAYOUTS = {Segment: "<IIQQQQQQ", Section: "<IIQQQQIIQQ", Symbol: "<IBBHQQ", Tag: "<qQ"}


class Elf:
    """Each lookup gives a record's offset in the file, for `get` and `set`."""

    def __init__(self, path: Path) -> None:
        self.path, self.data = path, bytearray(path.read_bytes())

    def get(self, kind: type, at: int):
        return kind(*struct.unpack_from(LAYOUTS[kind], self.data, at))

    def set(self, kind: type, at: int, **fields: int) -> None:
        struct.pack_into(LAYOUTS[kind], self.data, at, *self.get(kind, at)._replace(**fields))

    def write(self, at: int, data: bytes) -> None:
        self.data[at:at + len(data)] = data

    def save(self) -> Path:
        self.path.write_bytes(self.data)
        return self.path

    def segment(self, kind: int, flags: int = 0) -> int:
        [table], [count] = struct.unpack_from("<Q", self.data, 32), struct.unpack_from("<H", self.data, 56)
        return next(at for at in range(table, table + 56 * count, 56)
                    if self.get(Segment, at).type == kind and self.get(Segment, at).flags & flags == flags)

    def section(self, name: str) -> int:
        [table] = struct.unpack_from("<Q", self.data, 40)
        count, names = struct.unpack_from("<HH", self.data, 60)
        return self._named(Section, range(table, table + 64 * count, 64), table + 64 * names, name)

    def header(self, name: str) -> Section:
        return self.get(Section, self.section(name))

    def symbol(self, name: str) -> int:
        return self._named(Symbol, self._records(".dynsym", 24), self.section(".dynstr"), name)

    def tag(self, tag: int) -> int:
        return next(at for at in self._records(".dynamic", 16) if self.get(Tag, at).tag == tag)

    def _records(self, section: str, size: int) -> range:
        header = self.header(section)
        return range(header.offset, header.offset + header.size, size)

    def _named(self, kind: type, places: range, names: int, name: str) -> int:
        start = self.get(Section, names).offset
        return next(at for at in places
                    if self.data.startswith(name.encode() + b"\0", start + self.get(kind, at).name))
