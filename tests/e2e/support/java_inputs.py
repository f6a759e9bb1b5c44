"""Class files, DEX files and APKs from the JDK, smali and aapt, and what javap and dexdump say of them."""
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

from diff_inputs import write_folder

FRAMEWORK = "/usr/share/android-framework-res/framework-res.apk"
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto"]
PRIMITIVES = dict(zip("VZBSCIJFD", "void boolean byte short char int long float double".split()))

# For each method, as "pkg.Class.name(int, java.lang.String)", what it calls and the strings that it loads.
Methods = dict[str, tuple[list[str], list[str]]]


def output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return done.stdout.decode(errors="surrogateescape")


def compile_java(sources: dict[str, str], *flags: str) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as name:
        folder = write_folder(Path(name), sources)
        output_of("javac", *(f"-J{flag}" for flag in QUICK_START), "-encoding", "UTF-8", "-g", *flags,
                  *(folder / path for path in sources))
        return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob("*.class"))}


def compile_versions(versions: dict[str, str]) -> dict[str, dict[str, bytes]]:
    """Several versions of one file of the package `v00`, for the price of starting javac once."""
    packages = {name: f"v{number:02}" for number, name in enumerate(versions)}
    classes = compile_java({f"{packages[name]}/Main.java": f"package {packages[name]};\n{source}"
                            for name, source in versions.items()})
    return {name: {path.replace(package, "v00"): data.replace(package.encode() + b"/", b"v00/")
                   for path, data in classes.items() if path.startswith(package)}
            for name, package in packages.items()}


def assemble_dex(*classes: str) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        folder = write_folder(Path(name), {f"in/{number}.smali": text for number, text in enumerate(classes)})
        said = output_of("java", *QUICK_START, "-jar", "/usr/share/java/smali.jar", "assemble", "--api", 28,
                         "--jobs", 1, "--output", folder / "out.dex", folder / "in")
        assert (folder / "out.dex").exists(), said
        return (folder / "out.dex").read_bytes()


def compile_resources(manifest: str, resources: dict[str, str] | None = None) -> dict[str, bytes]:
    """The files of an APK without code."""
    with tempfile.TemporaryDirectory() as name:
        folder = write_folder(Path(name), {"AndroidManifest.xml": manifest} | (resources or {}))
        output_of("aapt", "package", "-M", folder / "AndroidManifest.xml", "-I", FRAMEWORK,
                  "-F", folder / "out.apk",
                  *(["-S", folder / "res"] if resources else []))
        with zipfile.ZipFile(folder / "out.apk") as apk:
            return {path: apk.read(path) for path in apk.namelist()}


def type_name(descriptor: str) -> str:
    element = descriptor.lstrip("[")
    return PRIMITIVES.get(element, element[1:-1].replace("/", ".")) + "[]" * descriptor.count("[")


def method_name(owner: str, name: str, descriptor: str) -> str:
    """`owner` is a descriptor."""
    parameters = re.findall(r"\[*(?:L[^;]*;|\w)", descriptor[1:descriptor.index(")")])
    return f"{type_name(owner)}.{name}({', '.join(map(type_name, parameters))})"


def methods_by_javap(*files: Path) -> Methods:
    methods: Methods = {}
    owner = name = ""
    calls: list[str] = []
    strings: list[str] = []
    flags = ["-J-Dfile.encoding=UTF-8", "-J-Dstdout.encoding=UTF-8", "-p", "-c", "-s"]
    for line in output_of("javap", *flags, *files).split("\n"):
        if found := re.match(r"(?:\w+ )*(?:class|interface) ([^\s<]+)", line):
            owner = found[1]
        elif found := re.match(r"  \S.*?(\S*)\(|  (static \{\})",
                               "  x " + line[2:] if re.match(r"  \S+\(", line) else line):
            name = "<clinit>" if found[2] else "<init>" if found[1] == owner else found[1]
        elif found := re.match(r"    descriptor: (\(.*)", line):
            calls, strings = methods.setdefault(method_name(f"L{owner};", name, found[1]), ([], []))
        elif found := re.match(r' +\d+: invoke\w+ .*?// (?:Interface)?Method '
                               r'(?:"?([^."]+)"?\.)?"?([^:"]+)"?:(.*)', line):
            called = found[1] or owner
            calls.append(method_name(called if called[0] == "[" else f"L{called};", found[2], found[3]))
        elif found := re.match(r" +\d+: ldc.*?// String ?(.*)", line):
            strings.append(found[1])
    return methods


def methods_by_dexdump(*files: Path) -> Methods:
    methods: Methods = {}
    owner = name = ""
    calls: list[str] = []
    strings: list[str] = []
    pattern = re.compile(r"^    #\d+ +: \(in (.*)\)$|^      name +: '(.*)'$|^      type +: '(\(.*)'$|"
                         r"\|\w+: invoke-\S+ \{.*\}, (\S+)\.([^.:]+):(\S+?),? .*// method@|"
                         r'\|\w+: const-string\S* v\d+, "((?s:.*?))" // string@\w+$', re.MULTILINE)
    for found in pattern.finditer(output_of("dexdump", "-d", *files)):
        owner, name = found[1] or owner, found[2] or name
        if found[3]:
            calls, strings = methods.setdefault(method_name(owner, name, found[3]), ([], []))
        elif found[4]:
            calls.append(method_name(found[4], found[5], found[6]))
        elif found[7] is not None:
            strings.append(found[7])
    return methods
