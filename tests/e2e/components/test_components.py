"""Components in `rea review`, its SBOM, and `rea diff`."""
import json

import pytest
from component_files import POM, SOURCES, as_json, audited_program, go_program
from packages import ZipEntry, cpio_of, rpm_of, simple_tar, simple_zip, write, write_tree, zip_of


def components_of(rea, target, *flags):
    return rea.ok("review", target, "--all", *flags)["evidence"]["normalized_result"]["components"]


def named(components):
    return {f"{item['presence']} {item['purl'].removeprefix('pkg:')}" for item in components["items"]}


def listed(text):
    return {item.strip() for item in text.split(",")}


def unread(components):
    return [gap["path"] for gap in components["unread"]["items"]]


def npm_package(name, version, **more):
    return as_json(name=name, version=version, **more)


@pytest.mark.parametrize("path, text, expected", SOURCES, ids=[source[0] for source in SOURCES])
def test_each_kind_of_file(rea, tmp_path, path, text, expected):
    components = components_of(rea, write(tmp_path / "p.zip", simple_zip({path: text, "README": b""})))
    assert named(components) == listed(expected) and not unread(components)
    assert {evidence["path"] for item in components["items"] for evidence in item["evidence"]} == {path}


@pytest.mark.parametrize("encoding, line_end", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_files_as_other_systems_save_them(rea, tmp_path, encoding, line_end):
    texts = {f"{number}/{path}": text for number, (path, text, _) in enumerate(SOURCES) if ".gz" not in path}
    saved = {path: text.decode().replace("\n", line_end).encode(encoding) for path, text in texts.items()}
    plain = components_of(rea, write(tmp_path / "a.zip", simple_zip(texts)))
    assert len(plain["items"]) > 50
    assert components_of(rea, write(tmp_path / "b.zip", simple_zip(saved))) == plain


def test_what_is_shipped_is_told_from_what_is_declared(rea, tmp_path):
    components = components_of(rea, write(tmp_path / "p.tar", simple_tar({
        "package/package.json": npm_package("app", "1.0.0", dependencies={"a": "^1", "b": "^2", "c": "^3"}),
        "package/package-lock.json": as_json(packages={"node_modules/a": {"version": "1.1.0"},
                                                       "node_modules/b": {"version": "2.2.0"}}),
        "package/node_modules/a/package.json": npm_package("a", "1.1.0", devDependencies={"x": "1"}),
        "package/node_modules/a/yarn.lock": b'x@1:\n  version "1.0.0"\n',
        "package/node_modules/a/esm/package.json": as_json(type="module"),
        "package/node_modules/test/package.json": npm_package("test", "4.0.0"),
        "package/pyproject.toml": b'[project]\nname = "bindings"\n',
        "package/hooks/package.json": npm_package("app-hooks", "0.1.0", private=True),
        "package/dist/compiled/d/package.json": as_json(name="d"),
        "package/test/fixtures/one/package.json": npm_package("fixture", "1.0.0"),
        "package/test/fixtures/two/package.json": b"{broken"})))
    assert named(components) == listed("itself npm/app@1.0.0, shipped npm/a@1.1.0, shipped npm/test@4.0.0,"
                                       "shipped npm/d, declared npm/b@2.2.0, declared npm/c")
    assert components["totals"] == {"shipped": 3, "declared": 2, "development": 0} and not unread(components)
    assert [evidence["source"] for evidence in components["items"][1]["evidence"]] == [
        "metadata", "lock_file", "requirement"]


def test_jars_by_their_properties_or_else_their_names(rea, tmp_path):
    def properties(group, name, version):
        return {f"META-INF/maven/{group}/{name}/pom.properties":
                f"#made\ngroupId={group}\nartifactId={name}\nversion={version}\n".encode()}

    manifest = {"META-INF/MANIFEST.MF": b"Manifest-Version: 1.0\r\nImplementation-Version: 5.1\r\n"}
    jar = simple_zip(manifest | properties("org.shop", "cart", "2.0") | properties("a", "shaded", "1") | {
        "META-INF/maven/org.shop/cart/pom.xml": POM,
        "lib/json-1.5.jar": simple_zip(manifest | properties("org.json", "json", "1.5")),
        "lib/log4j-api-2.1.jar": simple_zip(manifest), "lib/bare.jar": simple_zip(manifest)})
    assert named(components_of(rea, write(tmp_path / "cart-2.0.jar", jar))) == listed(
        "itself maven/org.shop/cart@2.0, shipped maven/a/shaded@1, shipped maven/org.json/json@1.5,"
        "shipped generic/log4j-api@2.1, shipped generic/bare@5.1, development maven/junit/junit")


def test_an_rpm_and_the_system_of_a_database(rea, tmp_path):
    rpm = rpm_of({1000: ["tool"], 1001: ["2.0"], 1002: ["1.fc40"], 1003: [3], 1011: ["Fedora Project"],
                  1022: ["noarch"], 1049: ["bash", "libc.so.6()(64bit)", "/bin/sh"]}, cpio_of())
    assert named(components_of(rea, write(tmp_path / "p.rpm", rpm))) == listed(
        "itself rpm/fedora/tool@2.0-1.fc40?arch=noarch&epoch=3, declared rpm/fedora/bash")
    layer = simple_tar({"usr/lib/os-release": b'ID=ubuntu\nVERSION_ID="24.04"\n',
                        "var/lib/dpkg/status": b"Package: a\nVersion: 1\n"})
    assert named(components_of(rea, write(tmp_path / "image.tar", simple_tar({"layer.tar": layer})))) == {
        "shipped deb/ubuntu/a@1?distro=ubuntu-24.04"}


def test_go_modules_with_their_replacements(rea, tmp_path):
    program = go_program(b"mod\texample.com/tool\t(devel)\t", b"dep\ta.org/a\tv1.0.0\th1:x",
                         b"dep\tb.org/b\tv1.0.0", b"=>\tc.org/c\tv2.0.0+incompatible\th1:y",
                         b"dep\td.org/d\tv1.0.0", b"=>\t../d\t(devel)\t", b"build\tCGO_ENABLED=0")
    assert named(components_of(rea, write(tmp_path / "tool", program))) == listed(
        "itself golang/example.com/tool, shipped golang/stdlib@1.22.3, shipped golang/a.org/a@v1.0.0,"
        "shipped golang/c.org/c@v2.0.0%2Bincompatible, shipped golang/d.org/d")


def test_go_modules_without_their_header(rea, tmp_path):
    program = go_program(b"dep\ta.org/a\tv1.0.0").replace(b"Go buildinf", bytes(11))
    for more, library in (b"", "stdlib@1.22.3"), (b"needs go1.9.2", "stdlib"):
        assert named(components_of(rea, write(tmp_path / "tool", program + more))) == {
            "shipped golang/a.org/a@v1.0.0", f"shipped golang/{library}"}


@pytest.mark.parametrize("form", ["elf", "pe", "mach-o", "wasm"])
def test_crates_that_cargo_auditable_lists(rea, tmp_path, form):
    program = audited_program(form, {"name": "tool", "version": "1.0.0", "root": True},
                              {"name": "log", "version": "0.4.0"},
                              {"name": "cc", "version": "1.0.0", "kind": "build"})
    assert named(components_of(rea, write(tmp_path / f"tool.{form}", program))) == listed(
        "itself cargo/tool@1.0.0, shipped cargo/log@0.4.0, development cargo/cc@1.0.0")


def test_crates_in_the_paths_of_panics(rea, tmp_path):
    program = (b"MZ/root/.cargo/registry/src/index.example-6f17d22bba15001f/sha-1-0.10.1/src/lib.rsoops"
               b"C:\\.cargo\\registry\\src\\x-1\\zstd-safe-5.0.2+zstd.1.5.2\\src\\lib.rs"
               b"/rust/deps/hashbrown-0.14.5/src/raw/mod.rs\0vendor/zlib-1.3.1/inflate.c\0")
    assert named(components_of(rea, write(tmp_path / "tool.exe", program))) == listed(
        "shipped cargo/sha-1@0.10.1, shipped cargo/zstd-safe@5.0.2%2Bzstd.1.5.2,"
        "shipped cargo/hashbrown@0.14.5")


def test_what_could_not_be_read_is_named_and_the_rest_goes_on(rea, tmp_path):
    broken = {"package-lock.json": b'{"packages": ', "Cargo.lock": b"[[package", "yarn.lock": b"<<<<<<<\n",
              "pnpm-lock.yaml": b"a: [", "pom.xml": b"<a>" * 500, "composer.lock": b"[" * 100_000,
              "tool": audited_program("elf")[:-4] + bytes(4), "var/lib/rpm/rpmdb.sqlite": b"SQLite"}
    package = write(tmp_path / "p.zip", zip_of(
        *(ZipEntry(path.encode(), text) for path, text in broken.items()),
        ZipEntry(b"locked.jar", b"x" * 20, flags=1), ZipEntry(b"requirements.txt", b"a==1\n")))
    components = components_of(rea, package)
    assert named(components) == {"declared pypi/a@1"} and set(unread(components)) == {*broken, "locked.jar"}
    sbom = rea.ok("review", package, "--format", "cyclonedx")
    assert sbom["compositions"][0]["aggregate"] == "incomplete"
    assert sum(note["name"] == "rea:unread" for note in sbom["metadata"]["properties"]) == len(broken) + 1


def test_many_components_are_counted_paged_and_whole_in_the_sbom(rea, mcp, tmp_path):
    names = [f"p{number:03}" for number in range(400)]
    package = write(tmp_path / "p.zip", simple_zip({"package-lock.json": as_json(packages={
        f"node_modules/{name}": {"version": "1.0.0"} for name in names})}))
    first = mcp.ok("review_package", target_path=package)["normalized_result"]["components"]
    assert first["totals"]["declared"] == 400 and 0 < len(first["items"]) < 400
    seen, more = [], {}
    while more is not None:
        record = mcp.ok("review_package", target_path=package, kind="components", **more)
        assert len(json.dumps(record, separators=",:")) <= 16_000
        seen += [item["name"] for item in record["normalized_result"]["components"]["items"]]
        more = (cursor := record["normalized_result"]["next_cursor"]) and {"cursor": cursor}
    assert seen == names
    sbom = rea.ok("review", package, "--format", "cyclonedx")
    assert [item["name"] for item in sbom["components"]] == names


def test_the_sbom(rea, tmp_path):
    package = write_tree(tmp_path / "app", {
        "package.json": npm_package("app", "1.0.0", devDependencies={"jest": "^29"}),
        "node_modules/@s/a/package.json": npm_package("@s/a", "2.0.0", license="MIT")})
    sbom = rea.ok("review", package, "--format", "cyclonedx")
    assert (sbom["bomFormat"], sbom["specVersion"]) == ("CycloneDX", "1.6")
    assert sbom["metadata"]["component"]["purl"] == "pkg:npm/app@1.0.0"
    shipped, for_tests = sbom["components"]
    assert shipped == {
        "type": "library", "bom-ref": "pkg:npm/%40s/a@2.0.0", "purl": "pkg:npm/%40s/a@2.0.0", "group": "@s",
        "name": "a", "version": "2.0.0", "scope": "required",
        "licenses": [{"license": {"name": "MIT", "acknowledgement": "declared"}}],
        "evidence": {"occurrences": [
            {"location": "node_modules/@s/a/package.json", "additionalContext": "metadata"}]},
        "properties": [{"name": "rea:presence", "value": "shipped"}]}
    assert for_tests["scope"] == "excluded" and "version" not in for_tests
    assert {"name": "rea:requirement", "value": "^29"} in for_tests["properties"]


@pytest.mark.parametrize("form", ["text", "markdown", "html", "cyclonedx"])
def test_a_components_text_stays_text(rea, tmp_path, form):
    old = write_tree(tmp_path / "old", {"README": b""})
    new = write_tree(tmp_path / "new", {"app.deps.json": as_json(libraries={
        "<img>\x1b[2J\u202e/1": {"type": "package"}})})
    for command in [("review", new), ("diff", old, new)][:1 if form == "cyclonedx" else 2]:
        shown = rea.run(*command, "--format", form).stdout
        assert "img" in shown and "\x1b" not in shown and "\u202e" not in shown
        assert form != "html" or "<img>" not in shown


def changes(rea, tmp_path, old, new):
    sides = write(tmp_path / "old.zip", simple_zip(old)), write(tmp_path / "new.zip", simple_zip(new))
    return rea.ok("diff", *sides, "--all")["evidence"]["normalized_result"].get("components")


def test_a_diff_gives_components_gained_changed_and_lost(rea, tmp_path):
    def release(version, origin, *modules):
        return {"package.json": npm_package("app", version), "bin/tool": go_program(*modules),
                "package-lock.json": as_json(packages={
                    "node_modules/a": {"version": "1.0.0", "resolved": origin}})}

    found = changes(
        rea, tmp_path,
        release("1.0.0", "https://r.example/a/-/a-1.0.0.tgz", b"dep\tx.org/gone\tv1", b"dep\tx.org/kept\tv1"),
        release("1.1.0", "https://x.example/a.tgz", b"dep\tx.org/kept\tv2", b"dep\tx.org/new\tv1"))
    assert found["totals"] == {"gained": 1, "changed": 2, "lost": 1}
    assert [(item["change"], item["name"], item.get("old"), item.get("new")) for item in found["items"]] == [
        ("gained", "x.org/new", None, ["v1"]), ("lost", "x.org/gone", ["v1"], None),
        ("changed", "x.org/kept", ["v1"], ["v2"]),
        ("changed", "a", ["pkg:npm/a@1.0.0"], ["pkg:npm/a@1.0.0?download_url=https:%2F%2Fx.example%2Fa.tgz"])]
    assert found["items"][0]["path"] == "bin/tool"
    shown = rea.run("diff", "old.zip", "new.zip", "--format", "text").stdout
    assert "Components gained: x.org/new v1 (shipped)" in shown and "x.org/kept v1 → v2" in shown


def test_a_component_that_moves_is_no_change_and_one_that_comes_to_be_shipped_is(rea, tmp_path):
    bundled, pinned = npm_package("a", "1.0.0"), {"package.json": as_json(dependencies={"a": "1.0.0"})}
    assert changes(rea, tmp_path, {"node_modules/a/package.json": bundled},
                   {"lib/node_modules/a/package.json": bundled}) is None
    [item] = changes(rea, tmp_path, pinned, pinned | {"node_modules/a/package.json": bundled})["items"]
    assert (item["change"], item["old_presence"], item["presence"]) == ("changed", "declared", "shipped")


def test_what_an_unread_file_may_name_is_neither_gained_nor_lost(rea, tmp_path):
    jar = simple_zip({"META-INF/MANIFEST.MF": b""})
    sound = {"composer.lock": as_json(packages=[{"name": "a/b", "version": "1"}]), "x-1.jar": jar}
    damaged = {"composer.lock": b"{", "x-1.jar": jar[:-10]}
    for old, new in (sound, damaged), (damaged, sound):
        found = changes(rea, tmp_path, old, new)
        assert found["items"] == [] and set(unread(found)) == set(sound)
