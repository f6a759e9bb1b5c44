"""survey.py BUILD PACKAGE...: compares real JARs and APKs with what javap, dexdump and aapt say of them.

It also counts the methods that get pseudocode. BUILD needs the targets `product` and `print_methods`.
"""
import json
import re
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).parents[2] / "e2e" / "support"))
from java_inputs import methods_by_dexdump, methods_by_javap, output_of  # noqa: E402

# Disassembly cuts longer strings.
COMPARED_CHARACTERS = 100


def unescaped(text):
    letters = dict(zip("nrtbf", "\n\r\t\b\f"))

    def character(found):
        return chr(int(found[1][1:], 16)) if found[1][1:] else letters.get(found[1], found[1])

    return re.sub(r"\\(u[0-9a-f]{4}|.)", character, text)


def from_modified_utf8(text):
    return text.encode(errors="surrogateescape").replace(b"\xc0\x80", b"\0").decode(errors="surrogatepass")


def comparable(method, decode):
    """javap drops the spaces that end a string, and prints half a surrogate pair as a question mark."""
    calls, strings = method
    joined = (decode(text).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
              for text in strings)
    return sorted(calls), sorted(text[:COMPARED_CHARACTERS].rstrip(" ").encode(errors="replace")
                                 for text in joined)


def survey_code(build, package, counts):
    with zipfile.ZipFile(package) as archive, tempfile.TemporaryDirectory() as folder:
        files = [archive.extract(name, folder) for name in archive.namelist()
                 if name.endswith((".class", ".dex"))]
        is_dex = files[0].endswith(".dex")
        theirs = (methods_by_dexdump if is_dex else methods_by_javap)(*files)
        printed = output_of(build / "tests/bin/print_methods", *files)
    ours = {}
    for text in ("\n" + printed).split("\nmethod ")[1:]:
        calls, strings = ours.setdefault(text.split("\n", 1)[0], ([], []))
        calls += re.findall(r"\ninvoke(?!dynamic|-custom)\S+ (?:\{.*?\}, )?(.*?\)):", text)
        strings += re.findall(r'\n(?:ldc\w*|const-string\S* v\d+,) "((?:[^"\\]|\\.)*)"', text)
        counts.update(re.findall(r"\n(pseudocode .*)", text))
    for name in sorted(ours.keys() | theirs.keys()):
        agrees = name in ours and name in theirs and (
            comparable(ours[name], unescaped) ==
            comparable(theirs[name], from_modified_utf8 if is_dex else unescaped))
        counts["methods that agree" if agrees else "methods that differ"] += 1
        if not agrees:
            print(f"{package}: {name}: {ours.get(name)!a:.300} against {theirs.get(name)!a:.300}")
    counts["calls"] += sum(len(calls) for calls, _ in ours.values())
    counts["strings"] += sum(len(strings) for _, strings in ours.values())


def is_same_value(ours, theirs, resources):
    if found := re.match(r'"(.*)" \(Raw: ', theirs):
        return ours == unescaped(found[1])
    if found := re.match(r"@(0x\w+)", theirs):
        return ours == "@" + resources.get(found[1], "android:" + found[1])
    kind, number = (int(part, 16) for part in re.match(r"\(type (\w+)\)(\w+)", theirs).groups())
    if kind == 0x12:
        return ours == str(number != 0).lower()
    return re.fullmatch(r"-?\d+|0x\w+", ours) is not None and int(ours, 0) % 2**32 == number


def survey_manifest(build, package, counts):
    answer = output_of(build / "bin/rea", "read-artifact", package, "AndroidManifest.xml",
                       "--length", 1 << 20, "--format", "json")
    ours = list(ElementTree.fromstring(json.loads(answer)["normalized_result"]["content"]).iter())
    theirs = output_of("aapt", "dump", "xmltree", package, "AndroidManifest.xml").split(" E: ")[1:]
    resources = dict(re.findall(r"spec resource (\w+) [^:]*:([^:]*):",
                                output_of("aapt", "dump", "resources", package)))
    for element, text in zip(ours, theirs, strict=True):
        attributes = re.findall(r" A: (?:\w+:)?(\w+)(?:\(\w+\))?=(.*)", text)
        assert text.split()[0] == element.tag
        for (name, value), (their_name, their_value) in zip(element.items(), attributes, strict=True):
            agrees = name.split("}")[-1] == their_name and is_same_value(value, their_value, resources)
            counts["attributes that agree" if agrees else "attributes that differ"] += 1
            if not agrees:
                print(f"{package}: {name}={value} against {their_name}={their_value}")


def main(build, *packages):
    counts = Counter()
    for package in packages:
        survey_code(Path(build), package, counts)
        if package.endswith(".apk"):
            survey_manifest(Path(build), package, counts)
    for what, count in sorted(counts.items()):
        print(f"{count:8} {what}")
    return any("differ" in what for what in counts)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
