"""Judges Java pseudocode by compiling it and running it beside the original.

Each entry of jvm/corpus/*.txt is a method, followed by indented members that it needs. It becomes the method
`run` of a class of its own, which it calls `Self`.

After changing the corpus, run this file with the path of Android's dx.jar.
"""
import re
import struct
import sys
import tempfile
from pathlib import Path

from diff_inputs import write_folder
from java_inputs import QUICK_START, output_of

CORPUS = Path(__file__).parent.parent / "jvm" / "corpus"
IMPORTS = "import java.io.*; import java.util.*; import java.util.function.*;"
JAVAC = ["javac", *(f"-J{flag}" for flag in QUICK_START), "-proc:none", "-nowarn"]
DEBUG = ["-g", "-XDstringConcat=inline"]


def entries() -> dict[str, str]:
    found = {}
    for path in sorted(CORPUS.glob("*.txt")):
        for text in re.split(r"\n(?=\S)", path.read_text()):
            head, rest = text.split("(", 1)
            start, name = head.rsplit(" ", 1)
            found[name] = f"public {start} run({rest}"
    return found


def compile_originals(folder: Path, chosen: dict[str, str], *flags: str) -> None:
    sources = {f"Original_{name}.java": f"{IMPORTS} public class Self extends Kit {{ {text} }}"
               .replace("Self", f"Original_{name}") for name, text in chosen.items()}
    write_folder(folder, sources)
    output_of(*JAVAC, "-d", folder, *flags, *CORPUS.glob("*.java"), *(folder / name for name in sources))


def dex_originals(folder: Path, dx: str, output: Path, *flags: str) -> None:
    """dx reads nothing newer than Java 8, so the classes are marked as that."""
    with tempfile.TemporaryDirectory() as name:
        classes = {path.name: path.read_bytes() for path in folder.glob("Original_*.class")}
        write_folder(Path(name), {path: data[:6] + struct.pack(">H", 52) + data[8:]
                                  for path, data in classes.items()})
        output_of("java", *QUICK_START, "-cp", dx, "com.android.dx.command.Main", "--dex",
                  "--min-sdk-version=26", f"--output={output}", *flags, name)


def source_from(kind: str, name: str, entry: str, methods: list[str]) -> str:
    """A class from the pseudocode of its methods, and the fields of its entry."""
    lines = "\n".join(methods).replace("Original_", f"{kind}_").replace("lambda$", "lambda_").split("\n")
    imports = [line for line in lines if line.startswith("import ")]
    members = [line for line in lines if line not in imports]
    fields = re.findall(r"(?m)^  \w+ \w+;$", entry)
    return "\n".join([*imports, f"public class {kind}_{name} extends Kit {{", *fields, *members, "}"])


def judge(originals: Path, folder: Path, sources: dict[str, str]) -> dict[str, str]:
    """For each class, "same" or what went wrong."""
    write_folder(folder, {f"{name}.java": text for name, text in sources.items()})
    said = output_of("java", *QUICK_START, "-cp", f"{originals}:{folder}", "Judge", folder)
    return {name: verdict for name, _, verdict in (line.partition(" ") for line in said.splitlines())}


def store_dex_files(dx: str) -> None:
    """Debian 12 has no dexer, so the corpus is kept as DEX too."""
    with tempfile.TemporaryDirectory() as name:
        compile_originals(Path(name), entries(), *DEBUG)
        dex_originals(Path(name), dx, CORPUS / "debug.dex")
        dex_originals(Path(name), dx, CORPUS / "release.dex", "--no-locals", "--positions=none")


if __name__ == "__main__":
    store_dex_files(*sys.argv[1:])
