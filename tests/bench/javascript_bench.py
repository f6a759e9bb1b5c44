"""A minified bundle of nearly 3 MB: the memory that reading it takes, and a diff of two of its releases."""

import shutil
import subprocess
from pathlib import Path

from corpus import npm_pack
from harness import Bench, job


def yarn_bundle(bench: Bench, version: str) -> Path:
    folder = bench.scratch / version
    folder.mkdir()
    subprocess.run(["tar", "xzf", npm_pack(f"@yarnpkg/cli-dist@{version}", folder)], cwd=folder, check=True)
    return folder / "package/bin/yarn.js"


@job
def javascript_bundle(bench: Bench) -> None:
    old, new = (yarn_bundle(bench, version) for version in ("4.5.1", "4.5.2"))
    for title, arguments in (("analyze yarn.js", ["analyze", new]), ("diff yarn.js", ["diff", old, new])):
        runs = [bench.run([bench.rea, *arguments]) for _ in range(3)]
        bench.report(title, min(run.seconds for run in runs), None, "s")
        bench.report("  peak memory", max(run.megabytes for run in runs), 300, "MB")
    # Reachability needs only a few statements of a bundle that did not change.
    edited = shutil.copytree(new.parents[1], bench.scratch / "edited")
    (edited / "bin/added.js").write_text("console.log(1)\n")
    bench.compare("diff beside yarn.js, against analyze",
                  lambda: bench.run([bench.rea, "diff", new.parents[1], edited]),
                  lambda: bench.run([bench.rea, "analyze", new]), 0.5, repeats=3)
