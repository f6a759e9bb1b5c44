"""Container images as the file system that a container sees: listed, read, searched and extracted."""
import gzip
import json
import random
import subprocess
from pathlib import Path

import pytest
from container_images import (INDEX, MANIFEST, Layout, docker_archive, docker_files, file_system_of, folder,
                              hard_link, layer_of, oci_files, symlink, tool, umoci_image, unpacked_by_umoci)
from packages import Listing, hashes, refusal, sha256, simple_tar, simple_zip, tar_entry, write, write_tree

BASE = [folder("usr"), folder("usr/bin"), folder("etc", mode=0o750), folder("opt"), folder("opt/app"),
        symlink("bin", "usr/bin"), symlink("run", "/../var/run"), folder("var"), folder("var/run"),
        tar_entry("usr/bin/tool", b"one", mode=0o755), hard_link("usr/bin/alias", "usr/bin/tool", mode=0o755),
        tar_entry("etc/token", b"hunter2"), tar_entry("etc/kept", b"kept"), tar_entry("opt/app/old", b"old"),
        tar_entry("was-file", b"f"), folder("was-folder"), tar_entry("was-folder/inside", b"i")]
UPPER = [
    tar_entry("opt/app/early", b"early"),
    tar_entry("opt/app/.wh..wh..opq"),
    tar_entry("opt/app/late", b"late"),
    tar_entry("etc/.wh.token"),
    tar_entry("bin/tool", b"two", mode=0o4755),
    tar_entry("run/pid", b"1"),
    hard_link("etc/again", "etc/kept"),
    folder("was-file"),
    tar_entry("was-folder", b"now a file"),
    tar_entry("/implied/deep/file", b"x"),
    tar_entry("same", b"first"),
    tar_entry("same", b"second"),
    tar_entry(".wh.same")
]


def text_of(rea, image, path, *flags):
    return rea.ok("read-artifact", image, path, *flags)["normalized_result"]["content"]


def matches(rea, image, pattern, *flags):
    result = rea.ok("grep", image, pattern, *flags)["normalized_result"]
    assert result["complete"]
    return [match["path"] for match in result["matches"]["items"]]


@pytest.fixture
def image(tmp_path):
    return write(tmp_path / "image.tar", simple_tar(oci_files(BASE, UPPER)))


def test_every_form_lists_what_umoci_unpacks(rea, tmp_path):
    layout = umoci_image(tmp_path / "layout", BASE, UPPER)
    # These layers have no end marker.
    tool("umoci", "insert", "--image", layout, write(tmp_path / "inserted", b"odd size"), "/srv/inserted")
    tool("umoci", "insert", "--image", layout, "--whiteout", "/usr/bin/alias")
    expected = unpacked_by_umoci(layout, tmp_path / "bundle")
    assert {"usr/bin/tool", "var/run/pid", "opt/app/early", "same"} <= set(expected)

    saved = docker_archive(layout, tmp_path / "saved.tar")
    copy = ["skopeo", "--insecure-policy", "copy", f"oci:{layout}:latest"]
    tool(*copy, f"oci-archive:{tmp_path}/oci.tar")
    tool(*copy, "--dest-compress-format", "zstd", f"oci:{tmp_path}/zstd:latest")
    tool(*copy, f"dir:{tmp_path}/dir")
    tool(*copy, "--format", "v2s2", "--dest-decompress", f"dir:{tmp_path}/docker-dir")
    tool("tar", "-cf", tmp_path / "dir.tar", "-C", tmp_path / "dir", ".")
    (tmp_path / "saved").mkdir()
    tool("tar", "-xf", saved, "-C", tmp_path / "saved")
    for form in (layout, saved, tmp_path / "oci.tar", tmp_path / "zstd", tmp_path / "saved",
                 tmp_path / "dir", tmp_path / "docker-dir", tmp_path / "dir.tar",
                 write(tmp_path / "saved.tgz", gzip.compress(saved.read_bytes()))):
        listing = Listing(rea, form)
        assert (file_system_of(listing), listing.limitations) == (expected, []), form


def random_layer(rng, files):
    """A name's first letter says what it may be, so that umoci finds nothing to refuse."""
    def some_folder():
        return "/".join(rng.choices(["d1", "d2", "l1", "l2"], [3, 3, 1, 1], k=rng.randrange(3)))

    entries = []
    for _ in range(rng.randrange(4, 25)):
        above, file = some_folder() or ".", rng.choice(["f1", "f2"])
        entries.append(rng.choice([
            tar_entry(f"{above}/{file}", rng.randbytes(rng.randrange(3)), mode=rng.choice([0o644, 0o755])),
            tar_entry(f"{above}/{file}", rng.randbytes(9)),
            folder(f"{above}/{rng.choice(['d1', 'd2', 'l1', 'f1'])}", mode=rng.choice([0o700, 0o755])),
            symlink(f"{above}/{rng.choice(['l1', 'l2'])}", rng.choice(["/d1", "d2", "../d1/d2", "..", "/"])),
            tar_entry(f"{above}/.wh.{rng.choice(['d1', 'd2', 'l1', 'f1', 'f2'])}"),
            rng.choice([tar_entry(f"{above}/d1/.wh..wh..opq"), hard_link(f"{above}/{file}", files)])]))
    return entries


@pytest.mark.parametrize("seed", range(12))
def test_random_layers_list_what_umoci_unpacks(rea, tmp_path, seed):
    rng = random.Random(seed)
    layers = [{"keep/file": b"shared"}, *(random_layer(rng, "keep/file") for _ in range(4))]
    layout = write_tree(tmp_path / "layout", oci_files(*layers, tag="latest"))
    assert file_system_of(Listing(rea, layout)) == unpacked_by_umoci(layout, tmp_path / "bundle")


def test_a_deleted_file_is_read_only_by_its_whole_path(rea, image):
    assert "etc/token" in rea.error("read-artifact", image, "etc/token")["message"]
    read = rea.ok("read-artifact", image, "[deleted]/1/etc/token")
    assert read["normalized_result"]["content"] == "hunter2"


def test_each_file_knows_its_layer_and_deleted_files_are_listed(rea, image):
    listing = Listing(rea, image)
    assert [listing.entries[path]["layer"]
            for path in ("usr/bin/tool", "usr/bin/alias", "etc/again")] == [2, 1, 2]
    deleted = {
        path: digest
        for path, digest in listing.hashes_of("slice").items() if path.startswith("[deleted]")
    }
    assert deleted == hashes({"[deleted]/1/usr/bin/tool": b"one", "[deleted]/1/etc/token": b"hunter2",
                              "[deleted]/1/opt/app/old": b"old", "[deleted]/1/was-file": b"f",
                              "[deleted]/1/was-folder/inside": b"i", "[deleted]/2.11/same": b"first"})
    assert "overlayfs" in listing.entries["usr/bin/tool"]["limitations"][0]


def test_files_are_read_searched_and_extracted_as_a_container_sees_them(rea, image, tmp_path):
    paths = "usr/bin/tool", "usr/bin/alias", "etc/again", "[deleted]/1/usr/bin/tool", "[deleted]/1/etc/token"
    assert [text_of(rea, image, path) for path in paths] == ["two", "one", "kept", "one", "hunter2"]
    assert json.loads(text_of(rea, image, "[image config]"))["os"] == "linux"
    assert matches(rea, image, "hunter2") == ["[deleted]/1/etc/token"]
    assert matches(rea, image, "kept", "--glob", "etc/again") == ["etc/again"]

    for name, glob, expected in (("seen", "**", Listing(rea, image).files),
                                 ("deleted", r"\[deleted\]/*/etc/*",
                                  hashes({"[deleted]/1/etc/token": b"hunter2"}))):
        out = tmp_path / name
        rea.ok("extract-artifact", image, out, "--glob", glob)
        assert {str(path.relative_to(out)): sha256(path.read_bytes())
                for path in out.rglob("*") if path.is_file()} == expected


def test_archives_inside_an_image_are_opened(rea, tmp_path):
    jar = simple_zip({"a.txt": b"needle"})
    image = write_tree(tmp_path / "image", oci_files({"app.jar": jar, "old.jar": jar}, {".wh.old.jar": b""}))
    assert matches(rea, image, "needle") == ["app.jar/a.txt", "[deleted]/1/old.jar/a.txt"]
    assert text_of(rea, image, "[deleted]/1/old.jar/a.txt") == "needle"


def test_two_spellings_of_a_name_are_two_files(rea, tmp_path):
    image = write_tree(tmp_path / "image", oci_files(
        {"\xe9": b"composed", "K": b"letter", "\xf6": b"kept"},
        [tar_entry("e\u0301", b"apart"), hard_link("link", "e\u0301"), tar_entry("\u212a", b"kelvin"),
         tar_entry(".wh.o\u0308")]))
    assert Listing(rea, image).files == hashes({"\xe9": b"composed", r"e\xcc\x81": b"apart", "link": b"apart",
                                                "K": b"letter", r"\xe2\x84\xaa": b"kelvin", "\xf6": b"kept"})


def test_no_byte_escapes_a_search(rea, tmp_path):
    layer = layer_of([
        tar_entry("[image]/a", b"needle"),
        tar_entry(".wh.a", b"needle"),
        symlink("loop", "loop"),
        tar_entry("loop/b", b"needle")
    ]) + b"needle"
    files = oci_files(layer, pack=lambda tar: gzip.compress(tar) + b"needle") | {"notes": b"needle"}
    assert set(matches(rea, write(tmp_path / "image", simple_tar(files) + b"needle"), "needle")) == {
        r"\x5bimage]/a", "[deleted]/1.2/.wh.a", "[deleted]/1.4/loop/b", "[layer 1]/[after archive]",
        "[layer 1]/[after compressed data]", "[beside image]/notes", "[beside image]/[after archive]"}


@pytest.mark.parametrize("is_folder", [False, True])
def test_the_stored_files_keep_their_ids(rea, tmp_path, is_folder):
    files = oci_files(BASE)
    image = write_tree(tmp_path / "image", files) if is_folder else write(tmp_path /
                                                                          "image", simple_tar(files))
    opened, stored = Listing(rea, image), Listing(rea, image, "--image", "none")
    assert stored.files == hashes(files)
    assert opened.result["manifest"]["root_artifact_id"] == stored.result["manifest"]["root_artifact_id"]
    assert all(opened.entries["[image]/" + path]["artifact_id"] == stored.entries[path]["artifact_id"]
               for path in files)
    rea.ok("extract-artifact", image, tmp_path / "out", "--glob", "**", "--image", "none")
    assert Listing(rea, tmp_path / "out").files == opened.files


def test_inventories_of_images_compare_by_their_files(mcp, tmp_path):
    left, right = (mcp.ok("inventory_artifact", target=write_tree(tmp_path / name, oci_files(*layers)))
                   for name, layers in (("left", [{"a": b"1", "b": b"2"}]), ("right",
                                                                             [{"b": b"2"}, {"a": b"1"}])))
    changes = mcp.ok("compare_artifacts", left=left, right=right)["normalized_result"]["changes"]["items"]
    assert changes and all(change["logical_path"][0] in "[." for change in changes)


def test_a_platform_is_chosen_from_an_index(rea, tmp_path):
    layout = Layout()
    images = [
        layout.image({"arch": name.encode()}, architecture=name)
        | {"platform": {"os": "linux", "architecture": name}} for name in ("arm64", "amd64")
    ]
    attestation = layout.image({"x": b""}) | {"platform": {"os": "unknown", "architecture": "unknown"}}
    absent = {"mediaType": MANIFEST, "digest": "sha256:" + "0" * 64}
    image = write_tree(tmp_path / "image",
                       layout.index(layout.blob({"manifests": [absent, attestation, *images]}, INDEX)))
    assert text_of(rea, image, "arch") == "amd64"
    assert "Of 2 images" in Listing(rea, image).limitations[0] and "linux/arm64" in Listing(
        rea, image).limitations[0]
    assert text_of(rea, image, "arch", "--platform", "linux/arm64") == "arm64"
    assert Listing(rea, image, "--platform", "arm64").limitations == []
    error = rea.error("inventory-artifact", image, "--platform", "linux/s390x")
    assert error["code"] == "invalid_request" and "linux/arm64" in error["message"]


def test_a_platform_is_named_with_or_without_its_variant(rea, tmp_path):
    layout = Layout()
    image = write_tree(tmp_path / "image", layout.index(*(
        layout.image({"variant": variant.encode()})
        | {"platform": {"os": "linux", "architecture": name, "variant": variant}}
        for name, variant in (("amd64", "v2"), ("arm", "v6"), ("arm", "v7"), ("arm64", "v8")))))
    assert [text_of(rea, image, "variant", "--platform", name)
            for name in ("arm64", "linux/arm64/v8", "arm/v7", "arm")] == ["v8", "v8", "v7", "v6"]


def test_a_skopeo_folder_of_several_platforms_is_checked_like_a_layout(rea, tmp_path):
    layout = Layout()
    images = [layout.image({"arch": name.encode()}, architecture=name)
              | {"platform": {"os": "linux", "architecture": name}} for name in ("arm64", "amd64")]
    index = layout.blob({"schemaVersion": 2, "manifests": images}, INDEX)
    source, copy = write_tree(tmp_path / "layout", layout.index(index)), tmp_path / "copy"
    tool("skopeo", "--insecure-policy", "copy", "--all", f"oci:{source}", f"dir:{copy}")
    assert text_of(rea, copy, "arch", "--platform", "arm64") == "arm64"
    assert not [path for path in Listing(rea, copy).entries if path.startswith("[beside image]")]
    manifest = next(copy.glob("*.manifest.json"))
    write(manifest, manifest.read_bytes() + b" ")
    assert rea.error("inventory-artifact", copy)["code"] == "artifact_integrity_mismatch"


def test_an_encrypted_image_is_not_called_corrupt(rea, tmp_path):
    layout = umoci_image(tmp_path / "layout", BASE)
    tool("openssl", "genrsa", "-out", tmp_path / "key", "2048")
    tool("openssl", "rsa", "-in", tmp_path / "key", "-pubout", "-out", tmp_path / "public")
    tool("skopeo", "--insecure-policy", "copy", "--encryption-key", f"jwe:{tmp_path}/public",
         f"oci:{layout}:latest", f"oci:{tmp_path}/locked:latest")
    reason, message = refusal(rea, tmp_path / "locked")
    assert reason == "unavailable" and "encrypted" in message


def test_docker_and_oci_lists_that_disagree_are_two_images(rea, tmp_path):
    image = write_tree(tmp_path / "image",
                       oci_files({"a": b"containerd"}, tag="v2") | docker_files({"a": b"docker"}))
    assert "Of 2 images" in Listing(rea, image).limitations[0]
    assert [text_of(rea, image, "a", "--image", tag) for tag in ("demo:1", "v2")] == ["docker", "containerd"]


@pytest.mark.parametrize("files", [oci_files({"a": b"payload"}, pack=bytes), docker_files({"a": b"payload"})],
                         ids=["oci", "docker"])
@pytest.mark.parametrize("marker", [b"payload", b"amd64"])
def test_a_wrong_digest_fails_closed(rea, tmp_path, files, marker):
    [altered] = [path for path, data in files.items() if marker in data]
    image = write(tmp_path / "image",
                  simple_tar(files | {altered: files[altered].replace(marker, marker.upper())}))
    for command in (["inventory-artifact", image], ["review", image], ["read-artifact", image, "a"]):
        error = rea.error(*command)
        assert (error["code"], error["details"]["logical_path"]) == ("artifact_integrity_mismatch", altered)
    listing = Listing(rea, image, "--integrity-policy", "record-and-continue",
                      "--integrity-continue-approved", REA_ARTIFACT_INTEGRITY_CONTINUE_ENABLED=True)
    assert listing.entries[altered]["hash_status"] == "mismatched" and "a" not in listing.entries


def test_a_compressed_layer_must_have_its_diff_id(rea, tmp_path):
    files = oci_files({"a": b"good"}, pack=lambda tar: gzip.compress(tar.replace(b"good", b"evil")))
    assert rea.error("inventory-artifact", write_tree(tmp_path / "image",
                                                      files))["code"] == "artifact_integrity_mismatch"


LARGE = random.Random(1).randbytes(300_000)


@pytest.mark.parametrize("is_folder", [False, True])
def test_large_files_of_a_plain_layer_are_hashed_where_they_lie(rea, tmp_path, is_folder):
    layer = {f"{'long/' * 30}{size}": LARGE[-size:] for size in (1, 65535, 65536, 131073, 300_000)}
    layer["program"] = Path("/bin/sh").read_bytes()
    files = docker_files(layer)
    listing = Listing(
        rea, write_tree(tmp_path / "image", files) if is_folder else write(tmp_path / "i", simple_tar(files)))
    assert {path: listing.files[path] for path in layer} == hashes(layer)
    assert listing.entries["program"]["node"]["format"] == "elf"


def without_layer(files):
    return {path: data for path, data in files.items() if not data.startswith(b"\x1f\x8b")}


@pytest.mark.parametrize("files, cause", [
    (without_layer(oci_files({"a": b""})), "lacks the layer"),
    (oci_files() | {"index.json": b"{"}, "is not JSON"),
    (oci_files(User="app",
               edit=lambda text: text.replace(b'"User"', b'"User": "root", "User"')), "repeats a key"),
    (oci_files(User="app", **{"u\u017fer": "root"}), "tools disagree"),
    (oci_files(Env=[1]), "is not a text"),
    (oci_files({"a": b""}, edit=lambda text: text.replace(b"diff_ids", b"other")), "has 1 layer and"),
    (oci_files(simple_tar({"a": b"x" * 100})[:550]), "truncated"),
    (docker_files(simple_tar({"a": LARGE})[:len(LARGE)]), "truncated"),
    (docker_files([tar_entry("a", b"x", pax_headers={"SCHILY.realsize": "70000"}), tar_entry("b", LARGE)]),
     "with 1 of its 70000 bytes"),
    *((docker_files([tar_entry("a", LARGE[:71000],
                               pax_headers={"SUN.holesdata": holes, "SCHILY.realsize": "70000"})]),
       "map of holes") for holes in (" 1000 71000", " 1000 0 0 70000")),
    (docker_files(simple_tar({"a": LARGE})[:len(LARGE) + 500]), 'layer.tar": the data is truncated'),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_broken_image_is_refused_and_still_opens_as_stored(rea, tmp_path, files, cause):
    image = write(tmp_path / "image", simple_tar(files))
    assert cause in refusal(rea, image)[1]
    assert Listing(rea, image, "--image", "none").files == hashes(files)


@pytest.mark.parametrize(
    "files", [{"manifest.json": b'{"name": "extension"}'}, {"manifest.json": b"[1, 2]"}, {"blobs/a": b"x"},
              Layout().index()], ids=["object", "list", "blobs", "empty"])
def test_what_only_resembles_an_image_is_listed_as_it_is(rea, tmp_path, files):
    assert Listing(rea, write(tmp_path / "a.tar", simple_tar(files))).files == hashes(files)
    assert Listing(rea, write_tree(tmp_path / "folder", files)).files == hashes(files)


def test_limits_hold_inside_layers(rea, tmp_path):
    def refused(*layers, flags=()):
        image = write(tmp_path / "image", simple_tar(oci_files(*layers)))
        return refusal(rea, image, *flags)[1]

    assert "max_total_bytes" in refused({"a": bytes(1 << 20)}, flags=["--max-total-bytes", 500_000])
    assert "max_entries" in refused({f"{n}/a/b/c/d": b"" for n in range(20)}, flags=["--max-entries", 50])
    assert "max_depth" in refused([symlink("a", "b/" * 100), tar_entry("a/c")])
    maze = [symlink(f"l{n}", "x/../" * 800 + f"l{n + 1}") for n in range(30)]
    assert "too many steps" in refused(maze + [tar_entry(f"l0/{n}") for n in range(50)])
    # A layer is no one entry.
    image = write(tmp_path / "image", simple_tar(docker_files({"a": bytes(9000), "b": bytes(9000)})))
    assert len(Listing(rea, image, "--max-entry-bytes", 10_000).files) == 2


def test_a_zstd_layer_is_read(rea, tmp_path):
    def pack(tar):
        return subprocess.run(["zstd"], input=tar, capture_output=True, check=True).stdout

    assert Listing(rea, write_tree(tmp_path / "image", oci_files({"a": b"1"},
                                                                 pack=pack))).files == hashes({"a": b"1"})
