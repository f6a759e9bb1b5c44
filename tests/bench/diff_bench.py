"""`rea diff` on real updates, which these jobs download: beside diffoscope, and the largest beside less."""

import re
import subprocess

from harness import job


def compare_diff(bench, title, old, new, repeats=None, target=None):
    ours = [bench.rea, "diff", old, new]
    theirs = ["diffoscope", "--no-progress", "--text", bench.scratch / "diffoscope.txt", old, new]
    bench.compare(f"diff {title}", lambda: bench.run(ours), lambda: bench.run(theirs, exits=(1,)), target,
                  repeats)


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def download(bench, *packages):
    """The file of each, which may be `NAME=VERSION`."""
    paths = []
    for package in packages:
        folder = bench.scratch / package
        folder.mkdir()
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, capture_output=True, check=True)
        paths += folder.iterdir()
    return paths


def newest_revisions(bench, package):
    """A title and the files of the two newest revisions that apt offers, or None."""
    listed = output_of("apt-cache", "madison", package)
    versions = list(dict.fromkeys(line.split("|")[1].strip() for line in listed.splitlines()))[1::-1]
    if len(versions) < 2:
        print(f"diff {package}: skipped, since apt offers fewer than two revisions")
        return None
    return f"{package} {' to '.join(versions)}", *download(bench, *(f"{package}={each}" for each in versions))


def compare_revisions(bench, package, repeats=None, target=None):
    if revisions := newest_revisions(bench, package):
        compare_diff(bench, *revisions, repeats, target)


@job
def diff_axios(bench):
    subprocess.run(["npm", "pack", "--silent", "axios@1.7.3", "axios@1.7.4"], cwd=bench.scratch,
                   stdout=subprocess.DEVNULL, check=True)
    compare_diff(bench, "axios 1.7.3 to 1.7.4", *sorted(bench.scratch.glob("axios-*.tgz")))


@job
def diff_libexpat(bench):
    compare_revisions(bench, "libexpat1")


@job
def diff_curl(bench):
    compare_revisions(bench, "curl")


@job
def diff_libssl(bench):
    compare_revisions(bench, "libssl3", repeats=1, target=0.1)  # half a minute each


@job
def diff_kernel(bench):
    """Debian gives each revision a package of its own. Those of this series compress their modules."""
    listed = output_of("apt-cache", "pkgnames", "linux-image-")
    names = re.findall(r"^linux-image-6\.12\.(\d+)(\+deb\d+-amd64)$", listed, re.MULTILINE)
    names.sort(key=lambda name: int(name[0]))
    newest = [f"linux-image-6.12.{number}{rest}" for number, rest in names[-2:]]
    if len(newest) < 2:
        print("diff kernel: skipped, since apt offers fewer than two revisions of Linux 6.12")
        return
    old, new = download(bench, *newest)
    unpack = " && ".join(f"dpkg-deb --fsys-tarfile '{each}' | tar -xO --wildcards '*.ko.xz' | xz -d"
                         for each in (old, new))
    bench.compare(f"diff {newest[1]}", lambda: bench.run([bench.rea, "diff", old, new]),
                  lambda: bench.run(unpack), 2, repeats=1)


@job
def diff_chromium(bench):
    """Minutes on each side, so each runs once."""
    if not (revisions := newest_revisions(bench, "chromium")):
        return
    title, *packages = revisions
    ours, baseline = bench.run([bench.rea, "diff", *packages]), 0
    for package in packages:
        bench.run(["dpkg-deb", "-x", package, package.parent])
        baseline += bench.run(["objdump", "-d", package.parent / "usr/lib/chromium/chromium"]).seconds
    bench.report(f"diff {title}", ours.seconds / baseline, 1, "x",
                 f"{ours.seconds:.0f} s against {baseline:.0f} s")
    bench.report("diff chromium, peak memory of the largest process", ours.megabytes, 3000, "MB")
