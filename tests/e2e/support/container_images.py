"""Container images: stored by hand, so that they can be odd, or by umoci and skopeo."""
import gzip
import json
import os
import stat
import subprocess
import tarfile

from packages import sha256, simple_tar, tar_entry, tar_of, write

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"


def folder(name, **fields):
    return tar_entry(name, **{"type": tarfile.DIRTYPE, "mode": 0o755} | fields)


def symlink(name, target):
    return tar_entry(name, type=tarfile.SYMTYPE, linkname=target, mode=0o777)


def hard_link(name, target, **fields):
    return tar_entry(name, type=tarfile.LNKTYPE, linkname=target, **fields)


def layer_of(layer):
    """From a tar, a list of its entries, or files by name."""
    return layer if isinstance(layer, bytes) else simple_tar(layer) if isinstance(layer, dict) else tar_of(
        *layer)


def config_of(layers, architecture="amd64", **settings):
    return json.dumps({
        "os": "linux", "architecture": architecture, "config": settings, "rootfs":
        {"type": "layers", "diff_ids": ["sha256:" + sha256(tar) for tar in layers]}, "history":
        [{"created_by": f"step {number + 1}"} for number in range(len(layers))]
    }).encode()


class Layout:
    """An OCI layout. `files` is complete after each call of `index`."""

    def __init__(self):
        self.files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(self, data, media_type):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.files["blobs/sha256/" + sha256(data)] = data
        return {"mediaType": media_type, "digest": "sha256:" + sha256(data), "size": len(data)}

    def image(self, *layers, tag=None, pack=lambda tar: gzip.compress(tar, 1, mtime=0),
              edit=lambda text: text, **settings):
        """Its descriptor. `edit` changes the text of its configuration."""
        tars = list(map(layer_of, layers))
        manifest = {
            "schemaVersion": 2, "config": self.blob(edit(config_of(tars, **settings)),
                                                    "application/vnd.oci.image.config.v1+json"), "layers":
            [self.blob(pack(tar), "application/vnd.oci.image.layer.v1.tar+gzip") for tar in tars]
        }
        return self.blob(manifest, MANIFEST) | (
            {"annotations": {"org.opencontainers.image.ref.name": tag}} if tag else {})

    def index(self, *descriptors):
        self.files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": descriptors}).encode()
        return self.files


def oci_files(*layers, **options):
    layout = Layout()
    return layout.index(layout.image(*layers, **options))


def docker_files(*layers, **settings):
    """As Docker wrote them before version 25."""
    tars = list(map(layer_of, layers))
    config = config_of(tars, **settings)
    files = {f"{number:064x}/layer.tar": tar for number, tar in enumerate(tars)}
    listed = [{"Config": sha256(config) + ".json", "RepoTags": ["demo:1"], "Layers": list(files)}]
    return files | {sha256(config) + ".json": config, "manifest.json": json.dumps(listed).encode()}


def tool(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def umoci_image(layout, *layers):
    """The image `layout`:latest."""
    tool("umoci", "init", "--layout", layout)
    tool("umoci", "new", "--image", layout)
    for layer in layers:
        add_layer(layout, layer)
    return layout


def add_layer(layout, layer):
    tool("umoci", "raw", "add-layer", "--image", layout, write(layout.with_name("layer.tar"),
                                                               layer_of(layer)))


def docker_archive(layout, archive):
    tool("skopeo", "--insecure-policy", "copy", f"oci:{layout}:latest", f"docker-archive:{archive}:demo:1")
    return archive


def rpm_database(scratch, packages, more_spec="", install_flags=()):
    """The rpmdb.sqlite that rpm leaves after installing these: a name, a version and paths for each."""
    for name, version, paths in packages:
        spec = write(scratch / f"{name}.spec", "\n".join([
            f"Name: {name}", "Version: {}\nRelease: {}".format(*version.split("-")), "Summary: -",
            "License: MIT", "BuildArch: noarch", "AutoReqProv: no", more_spec, "%description", "%install",
            *(f"install -D /dev/null %{{buildroot}}/{path}" for path in paths), "%files",
            *(f"/{path}" for path in paths), ""]).encode())
        tool("rpmbuild", "-bb", "--define", f"_topdir {scratch}", "--define", f"_tmppath {scratch}",
             "--define", "__os_install_post %{nil}", "--dbpath", scratch / "db", spec)
    tool("rpm", "--install", "--justdb", "--nodeps", "--ignoresize", "--dbpath", scratch / "db",
         *install_flags, *sorted(scratch.glob("RPMS/*/*.rpm")))
    return (scratch / "db/rpmdb.sqlite").read_bytes()


def unpacked_by_umoci(layout, bundle):
    """Kind, mode and content by path."""
    rootless = [] if os.geteuid() == 0 else ["--rootless"]
    subprocess.run(["umoci", "unpack", *rootless, "--image", layout, bundle], check=True, capture_output=True,
                   umask=0o022)
    found = {}
    for path in (bundle / "rootfs").rglob("*"):
        mode = path.lstat().st_mode
        found[str(path.relative_to(bundle / "rootfs"))] = (
            ("symlink", None, os.readlink(path)) if stat.S_ISLNK(mode)
            else ("directory", stat.S_IMODE(mode), None) if stat.S_ISDIR(mode)
            else ("file", stat.S_IMODE(mode), sha256(path.read_bytes())))
    return found


def file_system_of(listing):
    """As unpacked_by_umoci gives it."""
    return {
        path: ("symlink", None, entry["link_target"]) if entry["entry_kind"] == "symlink" else
        (entry["entry_kind"], entry["mode"],
         entry["node"]["sha256"] if entry["entry_kind"] == "file" else None)
        for path, entry in listing.entries.items() if entry["entry_kind"] != "slice"
    }
