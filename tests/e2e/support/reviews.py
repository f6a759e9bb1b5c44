"""Small packages to review, and the parts of a review's answer."""
from pathlib import Path

from diff_inputs import deb, tarball
from harness import Rea


def review(rea: Rea, target: Path, *flags: str) -> dict:
    return rea.ok("review", target, *flags)["evidence"]["normalized_result"]


def kinds(result: dict) -> dict[str, dict]:
    return {finding["kind"]: finding for finding in result["findings"]}


def levels(result: dict) -> dict[str, str]:
    return {kind: finding["level"] for kind, finding in kinds(result).items()}


def places(result: dict, kind: str) -> list[dict]:
    return kinds(result)[kind]["quoted"]["places"]


def npm(folder: Path, files: dict, **manifest: object) -> Path:
    path = folder / "demo.tgz"
    path.write_bytes(tarball({"package.json": {"name": "demo", "version": "1.0.0", **manifest}, **files},
                             "package/"))
    return path


def debian(folder: Path, control: dict, files: dict) -> Path:
    path = folder / "demo.deb"
    fields = "Package: demo\nVersion: 2-1\nDepends: libc6 (>= 2.34)\nDescription: A demo\n At length.\n"
    path.write_bytes(deb({"control": fields, **control}, files))
    return path
