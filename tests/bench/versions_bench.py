"""A version run against the ZIP pipeline, how soon it stops, and how inventories grow with their input."""

import json
import os
import signal
import statistics
import subprocess
import time
import zipfile

from harness import job
from inventory_bench import unpack_and_hash


def settings(bench):
    return {"REA_EVIDENCE_ROOTS_JSON": [bench.scratch],
            "REA_INVESTIGATION_INPUT_ROOTS_JSON": [bench.corpus, bench.scratch]}


def version_run(bench, left, right):
    return [bench.rea, "investigate-versions", left, right, bench.scratch / "ws.json", "--yes"]


def run_quietly(bench, command):
    return bench.run(["sh", "-c", 'exec "$@" 2>/dev/null', "-", *command], settings(bench))


def make_zip(path, count, changed_every=0):
    """`count` small files with distinct contents, a hundred to a folder."""
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(count):
            is_changed = changed_every and number % changed_every == 0
            archive.writestr(f"node_modules/package-{number // 100}/lib/module-{number}.js",
                             f"exports.number = {-number - 1 if is_changed else number};\n")
    return path


def make_sparse_folder(path, size):
    path.mkdir()
    (path / "large.bin").touch()
    os.truncate(path / "large.bin", size)
    return path


@job
def investigate_versions(bench):
    def afresh():
        (bench.scratch / "ws.json").unlink(missing_ok=True)
        return run_quietly(bench, version_run(bench, bench.corpus / "v1.zip", bench.corpus / "v2.zip"))

    runs = bench.compare("investigate-versions v1.zip v2.zip", afresh,
                         lambda: bench.run(unpack_and_hash(bench.corpus / "v2.zip")), 4)
    bench.report("  its peak memory", max(run.megabytes for run in runs), 200, "MB")


@job
def sigint_latency(bench):
    folder = make_sparse_folder(bench.scratch / "large", 4 << 30)
    delays = []
    for _ in range(max(bench.repeats, 5)):
        process = subprocess.Popen(version_run(bench, folder, folder), stdout=subprocess.DEVNULL,
                                   env=bench.environment(settings(bench)))
        time.sleep(0.3)  # both workers are hashing by now
        sent = time.perf_counter()
        process.send_signal(signal.SIGINT)
        # The broker reaps its workers before it exits.
        if process.wait() != 130:
            raise RuntimeError(f"the interrupted run exited with {process.returncode}")
        delays.append((time.perf_counter() - sent) * 1000)
    bench.report("SIGINT to exit, slowest", max(delays), 100, "ms",
                 f"median {statistics.median(delays):.1f} ms")


@job
def ten_times_the_entries(bench):
    small, large = ([bench.rea, "inventory-artifact", make_zip(bench.scratch / f"{count}.zip", count)]
                    for count in (20_000, 200_000))
    runs = bench.compare("inventory of 200,000 entries against 20,000", lambda: bench.run(large),
                         lambda: bench.run(small), 13)
    bench.report("  its peak memory", max(run.megabytes for run in runs), 400, "MB")


@job
def large_entry(bench):
    package = bench.scratch / "large.zip"
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(make_sparse_folder(bench.scratch / "large", 4 << 30) / "large.bin", "large.bin")
    run = bench.run([bench.rea, "inventory-artifact", package])
    bench.report("peak memory for a 4 GiB ZIP entry", run.megabytes, 100, "MB", f"{run.seconds:.1f} s")


@job
def large_version_run(bench):
    left = make_zip(bench.scratch / "left.zip", 100_000)
    right = make_zip(bench.scratch / "right.zip", 100_000, changed_every=10)
    command = version_run(bench, left, right)
    first, again = run_quietly(bench, command), run_quietly(bench, command)
    printed = subprocess.run(command, env=bench.environment(settings(bench)), capture_output=True, check=True)
    changes = json.loads(printed.stdout)["normalized_result"]["findings"]["total"]
    if changes != 10_000 + 1:  # and the root
        raise RuntimeError(f"the reopened run holds {changes} changes")
    mebibytes = (bench.scratch / "ws.json").stat().st_size / 2**20
    bench.report("workspace of 100,000 entries a side", mebibytes, 1024, "MiB",
                 f"{first.seconds:.1f} s in {first.megabytes:.0f} MB; "
                 f"reopened in {again.seconds:.1f} s and {again.megabytes:.0f} MB")
