"""`rea review` of the corpus, against the plainest way to look through the same bytes."""

from shlex import quote

from harness import Bench, job


@job
def review_zip(bench: Bench) -> None:
    archive = bench.corpus / "v2.zip"
    search = f"bsdtar -xOf {quote(str(archive))} | grep -c child_process"
    runs = bench.compare("review v2.zip", lambda: bench.run([bench.rea, "review", archive]),
                         lambda: bench.run(search), 4)
    bench.report("  peak memory", max(run.megabytes for run in runs), 200, "MB")
