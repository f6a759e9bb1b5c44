"""Manifests, lock files and programs, each with the components that it names."""
import gzip
import json
import struct
import zlib


def as_json(**members: object) -> bytes:
    return json.dumps(members, indent=1).encode()


def go_program(*lines: bytes, version: bytes = b"go1.22.3") -> bytes:
    modules = (bytes.fromhex("3077af0c9274080241e1c107e6d618e6") + b"path\texample.com/tool\n"
               + b"".join(line + b"\n" for line in lines) + bytes.fromhex("f932433186182072008242104116d8f2"))
    header = b"\xff Go buildinf:\x08\x02" + bytes(16) + bytes([len(version)]) + version
    return b"\x7fELF\2\1".ljust(64, b"\0") + header + b"\0" + modules


def audited_program(form: str, *crates: dict[str, object]) -> bytes:
    data, name = zlib.compress(as_json(packages=crates)), b".dep-v0\0"
    if form == "elf":
        sections = b"".join(struct.pack("<IIQQQQ24x", *fields)
                            for fields in [(7, 3, 0, 0, 192, 8), (0, 1, 0, 0, 200, len(data))])
        header = b"\x7fELF\2\1".ljust(40, b"\0") + struct.pack("<Q10xHHH", 64, 64, 2, 0)
        return header + sections + name + data
    if form == "pe":
        header = b"MZ".ljust(60, b"\0") + struct.pack("<I4s2xH16x", 64, b"PE\0\0", 1)
        return header + name + struct.pack("<8xII16x", len(data), 128) + data
    if form == "wasm":
        return b"\0asm\1\0\0\0\0\x7f\7.dep-v0" + data
    section = name.ljust(16, b"\0") + b"__DATA".ljust(16, b"\0") + struct.pack("<QQI", 0, len(data), 84)
    return struct.pack("<IIIIII8x", 0xFEEDFACF, 0x0100000C, 0, 2, 1, len(section)) + section + data


GEM = gzip.compress(b"""--- !ruby/object:Gem::Specification
name: shelf
version: !ruby/object:Gem::Version
  version: 1.2.0
platform: ruby
dependencies:
- !ruby/object:Gem::Dependency
  name: rack
  requirement: !ruby/object:Gem::Requirement
    requirements:
    - - "~>"
      - !ruby/object:Gem::Version
        version: '3.0'
  type: :runtime
""")

POM = b"""<?xml version="1.0"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <parent><groupId>org.shop</groupId><version>2.0</version></parent>
  <artifactId>cart</artifactId>
  <properties><json.version>1.5</json.version><empty/></properties>
  <!-- <dependency><groupId>no</groupId></dependency> -->
  <dependencyManagement><dependencies><dependency><groupId>a</groupId><artifactId>managed</artifactId>
  </dependency></dependencies></dependencyManagement>
  <dependencies>
    <dependency><groupId>org.json</groupId><artifactId>json</artifactId>
      <version>${json.version}</version></dependency>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><scope>test</scope></dependency>
  </dependencies>
</project>
"""

# A path, its text, and "PRESENCE PURL" for each component.
SOURCES = [
    ("package.json", as_json(
        name="@s/app", version="1.0.0", devDependencies={"jest": "^29"}, dependencies={
            "a": "^1", "b": "2.0.0", "c": "npm:@s/d@3.0.0", "e": "workspace:*", "f": "github:x/f"}),
     "itself npm/%40s/app@1.0.0, declared npm/a, declared npm/b@2.0.0, declared npm/%40s/d@3.0.0,"
     "declared npm/f?vcs_url=github:x%2Ff, development npm/jest"),
    ("package-lock.json", as_json(packages={
        "": {"name": "app"}, "node_modules/w": {"link": True}, "packages/w": {"version": "1.0.0"},
        "node_modules/a": {"version": "1.0.0", "resolved": "https://r.example/a/-/a-1.0.0.tgz"},
        "node_modules/a/node_modules/@s/b": {"version": "2.0.0", "dev": True},
        "node_modules/alias": {"name": "c", "version": "3.0.0", "resolved": "https://x.example/c.tgz"}}),
     "declared npm/a@1.0.0, development npm/%40s/b@2.0.0,"
     "declared npm/c@3.0.0?download_url=https:%2F%2Fx.example%2Fc.tgz"),
    ("npm-shrinkwrap.json", as_json(dependencies={
        "a": {"version": "1.0.0", "dependencies": {"b": {"version": "npm:c@2.0.0"}}}}),
     "declared npm/a@1.0.0, declared npm/c@2.0.0"),
    ("yarn.lock", b'# yarn lockfile v1\n\n"@s/a@^1", "@s/a@^1.1":\n  version "1.2.0"\n  dependencies:\n'
                  b'    version "^9"\n\n"old@npm:b@^2":\n  version "2.0.0"\n',
     "declared npm/%40s/a@1.2.0, declared npm/b@2.0.0"),
    ("yarn.lock", b'__metadata:\n  version: 8\n\n"a@npm:^1, a@npm:^1.1":\n  version: 1.2.0\n'
                  b'  resolution: "a@npm:1.2.0"\n\n"app@workspace:.":\n  version: 0.0.0-use.local\n'
                  b'  resolution: "app@workspace:."\n',
     "declared npm/a@1.2.0"),
    ("pnpm-lock.yaml", b"packages:\n  /@s/a/1.0.0_b@2.0.0:\n    dev: True\n  /b@2.0.0(c@3.0.0):\n"
                       b"    dev: false\n  '@s/c@3.0.0':\n    resolution: {integrity: x}\n",
     "development npm/%40s/a@1.0.0, declared npm/b@2.0.0, declared npm/%40s/c@3.0.0"),
    ("bun.lock", b'{"packages": {"x": ["@s/a@1.0.0", "", {},], "w": ["w@workspace:w"],},}',
     "declared npm/%40s/a@1.0.0"),
    ("Cargo.toml", b'[package]\nname = "tool"\nversion = "0.1.0"\n[dependencies]\nlog = "0.4"\n'
                   b'own = {path = "x"}\n[target.\'cfg(unix)\'.dependencies]\n'
                   b'c = {package = "libc", version = "0.2"}\n[dev-dependencies]\ntempfile = "3"\n',
     "itself cargo/tool@0.1.0, declared cargo/log, declared cargo/libc, development cargo/tempfile"),
    ("Cargo.lock", b'[[package]]\nname = "tool"\nversion = "0.1.0"\n\n[[package]]\nname = "zstd"\n'
                   b'version = "2.0.0+z.1"\nsource = "registry+https://r.example"\n',
     "declared cargo/zstd@2.0.0%2Bz.1"),
    ("go.mod", b"module example.com/m\n\nrequire a.org/A v1.0.0\nrequire (\n\tb.org/b v1.1.0 // indirect\n"
               b"\tc.org/c v1.2.0\n)\nreplace b.org/b => d.org/d v2.0.0\nreplace c.org/c => ../c\n",
     "itself golang/example.com/m, declared golang/a.org/A@v1.0.0, declared golang/d.org/d@v2.0.0"),
    ("vendor/modules.txt", b"# a.org/a v1.0.0\n## explicit\na.org/a/x\n# b.org/b v1.0.0\n## explicit\n",
     "shipped golang/a.org/a@v1.0.0"),
    ("My_Lib-1.0.dist-info/METADATA",
     b"Name: My_Lib\nVersion: 1.0\nRequires-Dist: idna (>=2.5)\nRequires-Dist: pytest; extra == 'test'\n",
     "itself pypi/my-lib@1.0, declared pypi/idna, development pypi/pytest"),
    ("requirements.txt", b"# pins\n-r base.txt\nFlask[async] == 3.0.0 \\\n  --hash=sha256:00\n"
                         b"six>=1 ; python_version < '3'  # old\n-e git+https://x.example/t#egg=tool\n",
     "declared pypi/flask@3.0.0, declared pypi/six,"
     "declared pypi/tool?download_url=git%2Bhttps:%2F%2Fx.example%2Ft"),
    ("requirements-dev.txt", b"mypy==1.0\n", "development pypi/mypy@1.0"),
    ("pip/_vendor/vendor.txt", b"idna==3.7\n    rich==13.0\n",
     "shipped pypi/idna@3.7, shipped pypi/rich@13.0"),
    ("pyproject.toml", b'[project]\nname = "lib"\nversion = "1"\ndependencies = ["a>1"]\n'
                       b'[dependency-groups]\nlint = ["ruff"]\n',
     "itself pypi/lib@1, declared pypi/a, development pypi/ruff"),
    ("uv.lock", b'[[package]]\nname = "lib"\nversion = "1"\nsource = {editable = "."}\n'
                b'[[package]]\nname = "a"\nversion = "2"\n', "declared pypi/a@2"),
    ("poetry.lock", b'[[package]]\nname = "A"\nversion = "2"\ngroups = ["main", "dev"]\n'
                    b'[[package]]\nname = "b"\nversion = "3"\ngroups = ["dev"]\n',
     "declared pypi/a@2, development pypi/b@3"),
    ("Pipfile.lock", as_json(_meta={"hash": {}}, default={"a": {"version": "==1"}},
                             develop={"b": {"version": "==2"}}), "declared pypi/a@1, development pypi/b@2"),
    ("metadata.gz", GEM, "itself gem/shelf@1.2.0, declared gem/rack"),
    ("Gemfile", b"gem 'rails', '~> 7'\ngroup :test do\n  gem \"rspec\"\nend\n",
     "declared gem/rails, development gem/rspec"),
    ("Gemfile.lock", b"PATH\n  specs:\n    own (1.0)\n\nGEM\n  specs:\n    nokogiri (1.16.0-x86_64-linux)\n"
                     b"      racc (~> 1.4)\n\nDEPENDENCIES\n  nokogiri\n", "declared gem/nokogiri@1.16.0"),
    ("specifications/rake-13.0.gemspec", b"# stub: rake 13.0 ruby lib\n", "shipped gem/rake@13.0"),
    ("composer.json", as_json(name="a/app", require={"php": ">=8", "Psr/Log": "^3"}),
     "itself composer/a/app, declared composer/psr/log"),
    ("composer.lock", as_json(**{"packages": [{"name": "a/b", "version": "v1.0"}],
                                 "packages-dev": [{"name": "c/d", "version": "2.0"}]}),
     "declared composer/a/b@v1.0, development composer/c/d@2.0"),
    ("vendor/composer/installed.json", b'[{"name": "a/b", "version": "1.0"}]', "shipped composer/a/b@1.0"),
    ("pom.xml", POM,
     "itself maven/org.shop/cart@2.0, declared maven/org.json/json@1.5, development maven/junit/junit"),
    ("gradle.lockfile", b"# lock\na.b:c:1.0=compileClasspath,runtimeClasspath\n"
                        b"d:e:2=testRuntimeClasspath\nempty=\n",
     "declared maven/a.b/c@1.0, development maven/d/e@2"),
    ("app.deps.json", as_json(libraries={"app/1.0": {"type": "project"}, "Serilog/3.0": {"type": "package"}}),
     "shipped nuget/Serilog@3.0"),
    ("packages.lock.json", as_json(dependencies={"net8.0": {"Polly": {"resolved": "8.0"}}}),
     "declared nuget/Polly@8.0"),
    ("DEBIAN/control", b"Package: tool\nVersion: 1:2.0+b1\nArchitecture: amd64\n"
                       b"Depends: libc6 (>= 2.34), a | b:any\nBuilt-Using: zlib (= 1.3-1)\n",
     "itself deb/debian/tool@1:2.0%2Bb1?arch=amd64, shipped deb/debian/zlib@1.3-1?arch=source,"
     "declared deb/debian/libc6, declared deb/debian/a, declared deb/debian/b"),
    ("var/lib/dpkg/status", b"Package: a\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n"
                            b"Description: x\n .\n y\n\nPackage: b\nStatus: deinstall ok config-files\n",
     "shipped deb/debian/a@1?arch=all"),
    ("lib/apk/db/installed", b"P:musl\nV:1.2.5-r0\nA:x86_64\np:so:libc\n\nP:zlib\nV:1.3\n",
     "shipped apk/alpine/musl@1.2.5-r0?arch=x86_64, shipped apk/alpine/zlib@1.3"),
    (".PKGINFO", b"pkgname = jq\npkgver = 1.7-r0\ndepend = so:libc.so\ndepend = oniguruma>=6\n",
     "itself apk/alpine/jq@1.7-r0, declared apk/alpine/oniguruma"),
    ("info/index.json", as_json(name="jq", version="1.8", build="h1_0", subdir="linux-64",
                                depends=["__glibc >=2.17", "libgcc >=14"]),
     "itself conda/jq@1.8?build=h1_0&subdir=linux-64, declared conda/libgcc"),
]
