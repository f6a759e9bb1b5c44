"""An inventory of a container image, against unpacking its layers into one hash."""

import json
import subprocess
import tarfile
from pathlib import Path
from shlex import quote

from harness import Bench, job


def make_layout(bench: Bench) -> Path:
    """Each version of the corpus is a layer, so that the second replaces most files of the first."""
    layout = bench.scratch / "layout"
    commands: list[list[str | Path]] = [["init", "--layout", layout], ["new", "--image", layout]]
    commands += [["insert", "--image", layout, bench.corpus / version, "/app"] for version in ("v1", "v2")]
    for command in commands:
        subprocess.run(["umoci", *command], check=True)
    return layout


def layers_of(layout: Path) -> list[Path]:
    def blob(descriptor: dict[str, str]) -> Path:
        return layout / "blobs" / descriptor["digest"].replace(":", "/")

    manifest = blob(json.loads((layout / "index.json").read_text())["manifests"][0])
    return [blob(layer) for layer in json.loads(manifest.read_text())["layers"]]


def unpacking_of(saved: Path) -> str:
    """A command that writes the files of each layer of a docker archive."""
    with tarfile.open(saved) as archive:
        layers = [member for member in archive if member.isfile() and member.name.endswith(".tar")]
    # umoci leaves a layer's last block unfilled, which runtimes accept and tar does not.
    padded = "".join(f"tar -xOf {quote(str(saved))} {layer.name}; head -c {-layer.size % 512} /dev/zero; "
                     for layer in layers)
    return f"{{ {padded}}} | tar -xO --ignore-zeros"


@job
def inventory_image(bench: Bench) -> None:
    layout = make_layout(bench)
    archive, saved = bench.scratch / "oci.tar", bench.scratch / "saved.tar"
    for copy in (f"oci-archive:{archive}", f"docker-archive:{saved}"):
        subprocess.run(["skopeo", "--insecure-policy", "copy", "--quiet", f"oci:{layout}:latest", copy],
                       check=True)

    def compare(title: str, image: Path, unpack: str, target: int | None = 1) -> None:
        bench.compare(f"inventory {title}", lambda: bench.run([bench.rea, "inventory-artifact", image]),
                      lambda: bench.run(f"{unpack} | openssl dgst -sha256"), target)

    gunzip = "gzip -dc " + " ".join(quote(str(layer)) for layer in layers_of(layout))
    compare("an OCI layout", layout, gunzip)
    compare("an OCI archive", archive, gunzip)
    compare("a docker archive", saved, unpacking_of(saved))
    # One hash of bytes that an inventory must hash three times: as the archive, as a layer and as a file.
    compare("a docker archive, against its bare layers", saved,
            f"tar -xOf {quote(str(saved))} --wildcards '*.tar'", None)
