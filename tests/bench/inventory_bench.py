"""An inventory of each form of the corpus, against the plainest way to hash the same bytes."""

from shlex import quote

from harness import job


def unpack_and_hash(archive):
    return f"bsdtar -xOf {quote(str(archive))} | openssl dgst -sha256"


def compare_inventory(bench, name, baseline, target):
    ours = [bench.rea, "inventory-artifact", bench.corpus / name]
    bench.compare(f"inventory {name}", lambda: bench.run(ours), lambda: bench.run(baseline), target)


@job
def inventory_zip(bench):
    compare_inventory(bench, "v2.zip", unpack_and_hash(bench.corpus / "v2.zip"), 0.75)


@job
def inventory_tgz(bench):
    compare_inventory(bench, "v2.tgz", unpack_and_hash(bench.corpus / "v2.tgz"), 1.25)


@job
def inventory_asar(bench):
    compare_inventory(bench, "v2.asar", ["openssl", "dgst", "-sha256", bench.corpus / "v2.asar"], 3)


@job
def inventory_folder(bench):
    tree = quote(str(bench.corpus / "v2"))
    compare_inventory(bench, "v2/", f"find {tree} -type f -print0 | xargs -0 -P2 openssl dgst -sha256", 1.5)
