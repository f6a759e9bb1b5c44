"""Compiles each C file alone, and runs it in place of its original."""
import itertools
import json
import re
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path

from originals import Original, attempt, digest, run


@dataclass(frozen=True)
class Verdict:
    kind: str  # same, different, crash, timeout, or the step that failed: decompile, compile or link
    detail: str = ""


def first_difference(expected: str, actual: str) -> str:
    """The inputs of the first round in which two traces part, and the first value that differs."""
    inputs: list[str] = []
    for ours, theirs in itertools.zip_longest(expected.split("\n"), actual.split("\n"), fillvalue=""):
        if ours != theirs:
            return "\n".join([*inputs, f"original:   {ours}", f"recompiled: {theirs}"])
        if ours.startswith("round "):
            inputs = []
        if not ours.startswith("saw at"):
            inputs.append(ours)
    return "The traces agree, so the outcome depends on something other than the inputs."


class Judge:
    def __init__(self, original: Original, level: str, scratch: Path) -> None:
        self.original, self.objects = original, scratch / "objects"
        self.compiler = [original.configuration.tool("gcc"), f"-{level}", "-fPIC", "-w",
                         *original.configuration.flags]
        self.objects.mkdir(exist_ok=True)

    def judge(self, c_files: dict[str, str]) -> dict[str, Verdict]:
        file = self.original.library.with_suffix(".verdicts")
        rules = digest(self.original.digest, Path(__file__).read_text())
        kept = (json.loads(file.read_text()) if file.exists() else {}).get(rules, {})
        keys = {name: digest(self.compiler, name, text) for name, text in c_files.items()}
        if new := {name: text for name, text in c_files.items() if keys[name] not in kept}:
            with tempfile.TemporaryDirectory(dir=self.objects) as folder:
                verdicts = self.try_out(new, Path(folder))
            kept |= {keys[name]: astuple(verdict) for name, verdict in verdicts.items()}
            file.write_text(json.dumps({rules: kept}))
        return {name: Verdict(*kept[key]) for name, key in keys.items()}

    def try_out(self, c_files: dict[str, str], folder: Path) -> dict[str, Verdict]:
        objects = {name: self.objects / f"{name}-{digest(self.compiler, text, self.original.variables)}.o"
                   for name, text in c_files.items()}
        verdicts = self.compile({name: text for name, text in c_files.items() if not objects[name].exists()},
                                objects, folder)
        library = folder / "recompiled.so"
        verdicts |= self.link({name: path for name, path in objects.items() if name not in verdicts}, library)
        return verdicts | self.compare([name for name in c_files if name not in verdicts], library)

    def compile(self, c_files: dict[str, str], objects: dict[str, Path], folder: Path) -> dict[str, Verdict]:
        """The failures."""
        if not c_files:
            return {}
        for name, text in c_files.items():
            (folder / f"{name}.c").write_text(text)
        log = attempt(*self.compiler, "-c", *(f"{name}.c" for name in c_files), cwd=folder).stderr
        failures = {}
        for name in c_files:
            if not (compiled := folder / f"{name}.o").exists():
                lines = re.findall(rf"^{name}\.c:.*", log, re.MULTILINE)
                failures[name] = Verdict("compile", "\n".join(lines) or log)
                continue
            # Objects share nothing but the library's exported variables, which its own definitions override.
            variables = [f"--{option}-symbol={variable}" for variable in self.original.variables
                         for option in ("keep-global", "weaken")]
            run(self.original.configuration.tool("objcopy"), f"--redefine-sym={name}=recompiled_{name}",
                f"--keep-global-symbol=recompiled_{name}", *variables, compiled)
            compiled.replace(objects[name])
        return failures

    def link(self, objects: dict[str, Path], library: Path) -> dict[str, Verdict]:
        """Links all that can be linked, and returns the failures."""
        if not objects:
            return {}
        done = attempt(*self.compiler, "-shared", "-Wl,-z,defs", *objects.values(), self.original.library,
                       "-lm", "-o", library)
        if done.returncode == 0:
            return {}
        failures = {}
        for name in [name for name, path in objects.items() if str(path) in done.stderr] or objects:
            lines = re.findall(rf"\b{name}\.c:.*", done.stderr)
            failures[name] = Verdict("link", "\n".join(lines) or done.stderr)
        return failures | self.link({name: path for name, path in objects.items() if name not in failures},
                                    library)

    def compare(self, names: list[str], library: Path) -> dict[str, Verdict]:
        if not names:
            return {}
        outcomes = self.original.check(names, library)
        verdicts = {}
        for name in names:
            outcome, _ = outcomes.get(name, ("crash", ""))
            if outcome == "missing":
                verdicts[name] = Verdict("link", f"The file does not export {name}.")
            elif outcome in ("crash", "timeout"):
                verdicts[name] = Verdict(outcome)
            else:
                verdicts[name] = Verdict("same" if outcome == self.original.outcomes[name] else "different")
        return verdicts

    def explain(self, name: str, c_file: str) -> str:
        """Where a function that is different first departs from its original."""
        with tempfile.TemporaryDirectory(dir=self.objects) as folder:
            self.try_out({name: c_file}, Path(folder))
            traces = [self.original.check([name], library, "trace").get(name, ("", ""))[1]
                      for library in (None, Path(folder, "recompiled.so"))]
        return first_difference(*traces)
