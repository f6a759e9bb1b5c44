"""A search of the corpus, against unpacking it into grep."""

from shlex import quote

from harness import Bench, job


def compare_search(bench: Bench, title: str, pattern: str, *flags: str) -> None:
    archive = bench.corpus / "v2.zip"
    ours = [bench.rea, "grep", archive, pattern, *flags]
    baseline = f"bsdtar -xOf {quote(str(archive))} | grep -c {' '.join(flags)} {quote(pattern)}"
    runs = bench.compare(f"grep v2.zip, {title}", lambda: bench.run(ours), lambda: bench.run(baseline), 1)
    bench.report(f"grep v2.zip, {title}: memory", max(run.megabytes for run in runs), 200, "MB")


@job
def grep_zip(bench: Bench) -> None:
    compare_search(bench, "literal", "createProgram")
    compare_search(bench, "expression", "https?://[a-z.]+", "-E")
