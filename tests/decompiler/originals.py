"""Builds the libraries that are decompiled and the programs that check them, and keeps both."""
import functools
import hashlib
import json
import platform
import re
import subprocess
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from themes import Theme

HERE = Path(__file__).resolve().parent
PROCESSORS = {"x86_64": "x86_64", "arm64": "aarch64"}
CHECKER_LOCK = threading.Lock()


@dataclass(frozen=True)
class Configuration:
    compiler: str
    machine: str
    level: str
    is_unfused: bool = False  # multiplication and addition are rounded apart

    def __str__(self) -> str:
        return f"{self.compiler}-{self.machine}-{self.level}"

    @property
    def flags(self) -> list[str]:
        return ["-ffp-contract=off"] if self.is_unfused else []

    @property
    def triple(self) -> str:
        return f"{PROCESSORS[self.machine]}-linux-gnu"

    def tool(self, name: str) -> str:
        return f"{self.triple}-{name}"

    @property
    def command(self) -> list[str]:
        compiler = [self.tool("gcc")] if self.compiler == "gcc" else ["clang-19", f"--target={self.triple}"]
        return [*compiler, f"-{self.level}", *self.flags]

    @property
    def emulator(self) -> list[str]:
        processor = PROCESSORS[self.machine]
        return [] if processor == platform.machine() else [f"qemu-{processor}", "-L", f"/usr/{self.triple}"]


CONFIGURATIONS = [Configuration(compiler, machine, f"O{level}")
                  for machine in PROCESSORS for compiler in ("gcc", "clang") for level in range(4)]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def attempt(*command: str | Path, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8",
                          errors="backslashreplace")


def run(*command: str | Path) -> str:
    done = attempt(*command)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


@functools.cache
def version(compiler: str) -> str:
    return run(compiler, "--version")


def build(output: Path, inputs: object, command: list[str | Path]) -> str:
    """Runs the compiler unless `output` was made from the same inputs. Returns the output's digest."""
    stamp = output.with_suffix(".stamp")
    key = digest(inputs, [part for part in command if isinstance(part, str)], version(str(command[0])))
    if not (output.exists() and stamp.exists() and stamp.read_text() == key):
        output.parent.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        run(*command, "-I", HERE, "-o", output)
        stamp.write_text(key)
    return digest(output.read_bytes())


class Original:
    """One theme in one configuration."""

    def __init__(self, theme: Theme, configuration: Configuration, scratch: Path) -> None:
        self.theme, self.configuration = theme, configuration
        libraries = scratch / ("unfused-libraries" if configuration.is_unfused else "libraries")
        self.library = libraries / str(configuration) / f"{theme.name}.so"
        self.checker = scratch / "checkers" / configuration.machine / theme.name
        header, gcc = (HERE / "check.h").read_text(), configuration.tool("gcc")
        library = build(self.library, (theme.text, header),
                        [*configuration.command, "-shared", "-fPIC", "-s", theme.path, "-lm"])
        with CHECKER_LOCK:  # configurations of one machine share it
            source, runner = HERE / "run_checks.c", self.checker.with_name("run_checks.o")
            runner_digest = build(runner, (source.read_text(), header), [gcc, "-O2", "-c", source])
            checker = build(self.checker, (theme.text, header, runner_digest),
                            [gcc, "-DCHECKING", "-Werror=int-conversion", theme.path, runner, "-lm",
                             "-Wl,--export-dynamic-symbol=check_*"])
        self.digest = digest(library, checker)

    @functools.cached_property
    def variables(self) -> list[str]:
        """Those that the library exports."""
        return re.findall(r" [BDR] (\w+)", run(self.configuration.tool("nm"), "-D", self.library))

    @functools.cached_property
    def outcomes(self) -> dict[str, str]:
        file = self.library.with_suffix(".outcomes")
        kept: dict[str, dict[str, str]] = json.loads(file.read_text()) if file.exists() else {}
        if self.digest not in kept:
            outcomes = {name: outcome for name, (outcome, _) in self.check(self.theme.sources).items()}
            if broken := [name for name in self.theme.sources if len(outcomes.get(name, "")) != 16]:
                raise RuntimeError(f"{self.library}: the originals of {broken} do not finish their checks")
            file.write_text(json.dumps(kept := {self.digest: outcomes}))
        return kept[self.digest]

    def check(self, names: Iterable[str], recompiled: Path | None = None,
              mode: str = "hash") -> dict[str, tuple[str, str]]:
        """Each function's outcome (a hash, "crash", "timeout" or "missing") and trace."""
        done = attempt(*self.configuration.emulator, self.checker, mode, self.library, recompiled or "-",
                       *names)
        if done.returncode and not recompiled:
            raise RuntimeError(f"{self.checker} failed:\n{done.stderr}")
        parts = re.split(r"\n= (\w+) (\w+)\n", done.stdout)
        return dict(zip(parts[1::3], zip(parts[2::3], parts[0::3])))
