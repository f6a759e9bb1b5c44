"""`rea diff` ranks a file by what runs it, however it is reached and whatever it is called."""
import pytest

from diff_inputs import File, compile_program
from ecosystems import PLAIN, PYTHON_RUNS, RUNS, compare, debian, gem, npm, ranks, sdist

NODE = "node scripts/setup.js"
SPAWN = "const cp = require('child_process'), path = require('path'), fs = require('fs');\n"


@pytest.mark.parametrize("command, setup, edited", [
    ("node scripts/setup", "", "scripts/setup.js"),
    ("node --require ./docs/hook.md scripts/setup.js", "", "docs/hook.md"),
    ("cross-env A=1 node test/a.js || true", "", "test/a.js"),
    ("node -e \"try { require('./lib/a') } catch (e) {}\"", "", "lib/a.js"),
    ("NODE_OPTIONS=--require=./lib/a.js node scripts/setup.js", "", "lib/a.js"),
    ("cd tools && ./run", "", "tools/run"),
    ("cat data/a.txt | sh", "", "data/a.txt"),
    ("sh -c 'bash tools/a.sh'", "", "tools/a.sh"),
    ("npm run other", "", "lib/other.js"),
    ("make -C src", "", "src/Makefile"),
    (NODE, "require('../lib/a')", "lib/a/index.js"),
    (NODE, "import '../logo.png'", "logo.png"),
    (NODE, "import('..')", "index.js"),
    (NODE, "require('#a')", "lib/private.js"),
    (NODE, "require('demo/parts/a')", "lib/parts/a.js"),
    (NODE, "require('bundled')", "node_modules/bundled/index.js"),
    (NODE, "require('\\x2e./lib/a.js')", "lib/a.js"),
    (NODE, "const top = path.join(__dirname, '..'); require(`${top}/lib/a`)", "lib/a.js"),
    (NODE, "for (const n of names) require('./steps/' + n)", "scripts/steps/a.js"),
    (NODE, "require(Buffer.from(name, 'hex').toString())", "test/a.js"),
    (NODE, "createRequire(import.meta.url)('../lib/a')", "lib/a.js"),
    (NODE, "cp.execSync('python3 tools/a.py')", "tools/a.py"),
    (NODE, "cp.spawn(process.execPath, [path.resolve(__dirname, 'b.txt')])", "scripts/b.txt"),
    (NODE, "function run(c) { cp.execSync(c) }\nrun('sh tools/a.sh')", "tools/a.sh"),
    (NODE, "cp.fork(__dirname + '/child')", "scripts/child.js"),
    (NODE, "eval(fs.readFileSync('README.md', 'utf8'))", "README.md"),
    (NODE, "fs.readFile('a.dat', (error, text) => new Function(text)())", "a.dat"),
    (NODE, "cp.execSync(require('../steps.json').first)", "steps.json"),
])
def test_an_edit_of_what_an_install_script_reaches_is_high(rea, tmp_path, command, setup, edited):
    def release(version, text):
        return npm(version, {"scripts/setup.js": SPAWN + setup, edited: text},
                   scripts={"postinstall": command, "other": "node lib/other.js"},
                   imports={"#a": "./lib/private.js"},
                   exports={".": "./index.js", "./parts/*": "./lib/parts/*.js"})
    result = compare(rea, tmp_path, release("1.0.0", "1\n"), release("1.0.1", "2\n"))
    assert ranks(result)[edited] == "install_script"


def test_what_runs_a_file_is_not_given_as_what_reads_it(rea, tmp_path):
    old, new = (npm("1.0.0", {"scripts/setup.js": SPAWN + "fs.readFileSync('index.js')", "index.js": text},
                    scripts={"postinstall": NODE}) for text in "12")
    [finding] = compare(rea, tmp_path, old, new)["findings"]
    assert (finding["kind"], finding["quoted"].get("facts")) == ("install_input", None)


@pytest.mark.parametrize("loaded, line, level", [
    ("name", 'open(`cache-${"V"}-${file}`)', "medium"),
    ("'../tool'", 'open(`cache-${"V"}-${file}`)', "high"),
    ("name", 'open(`cache-${"V"}`); run("V")', "high"),
    ("name", 'open(`cache-${"V"}`)' + "\nrun();" * 20 + "\nrun(N)", "high"),
    ("name", 'open(`cache-${"V"}`)' + "\nrun();" * 20 + '\nif (v === "V") run()', "high"),
    ("name", 'install(`other@${"V"}`)', "high"),
    ("name", 'get(`https://a.test/other-${"V"}.tgz`)', "high"),
    ("name", 'execSync(`npm install other-${"V"}.tgz`)', "high")])
def test_a_version_that_a_bundler_put_into_a_name(rea, tmp_path, loaded, line, level):
    old, new = (npm(version, {"scripts/setup.js": f"require({loaded})",
                              "tool.js": line.replace("V", version).replace("N", version[-1])},
                    scripts={"postinstall": NODE}) for version in ("1.2.3", "1.2.4"))
    assert [finding["level"] for finding in compare(rea, tmp_path, old, new)["findings"]] == [level]


def test_a_string_of_the_version_is_read_after_an_edit(rea, tmp_path):
    old, new = (npm(version, {"a.js": f'execSync("tool", ["{version}"]);', "b.js": f"count({step});"})
                for version, step in (("1.2.3", "one"), ("1.2.4", "two")))
    assert compare(rea, tmp_path, old, new)["findings"][0]["path"] == "package/b.js"


@pytest.mark.parametrize("name, edited", [
    ("plain", "plain/lib/main.js"), ("plain/", "plain/lib/main.js"), ("plain/part", "plain/lib/part.js"),
    ("@scope/mapped/a", "@scope/mapped/out/a.js"), ("#alias", "plain/lib/main.js"),
    ("outer", "outer/node_modules/inner/index.js")])
def test_a_package_name_is_followed_into_bundled_packages(rea, tmp_path, name, edited):
    bundled = {"plain/package.json": {"main": "lib/main"}, "outer/index.js": "require('inner')",
               "plain/part/package.json": {"main": "../lib/part"},
               "@scope/mapped/package.json": {"exports": {"./*": "./out/*.js"}}}

    def release(text):
        files = bundled | {edited: text, "unused/index.js": text}
        return npm("1.0.0", {"scripts/setup.js": f"require('{name}')"} |
                   {f"node_modules/{path}": data for path, data in files.items()},
                   scripts={"postinstall": NODE}, imports={"#alias": "plain"})
    findings = compare(rea, tmp_path, release("1\n"), release("2\n"))["findings"]
    assert [(finding["path"].split("/", 2)[2], finding["kind"]) for finding in findings] == [
        (edited, "install_script"), ("unused/index.js", "code")]


@pytest.mark.parametrize("edited, kind",
                         [("index.js", "code"), ("test/a.js", "test"), ("README.md", "documentation"),
                          ("lib/named.js", "code"), ("sums.json", "install_input"),
                          ("src/addon.c", "code")])
def test_what_an_install_script_does_not_run_is_not_high(rea, tmp_path, edited, kind):
    setup = SPAWN + """// require('../index.js')
        console.log("see lib/named.js and README.md", /a/.exec(text), require('../sums.json'));
        cp.execSync('git --version');"""

    def release(version, text):
        return npm(version, {"scripts/setup.js": setup, edited: text,
                             "binding.gyp": "{'targets': [{'sources': ['src/addon.c']}]}"},
                   scripts={"postinstall": NODE, "test": "node test/a.js"})
    result = compare(rea, tmp_path, release("1.0.0", "1\n"), release("1.0.1", "2\n"))
    assert (ranks(result)[edited], result["totals"]["levels"]["high"]) == (kind, 0)


@pytest.mark.parametrize("setup, edited, is_reached", [
    ("from demo.build import steps", "demo/build/steps.py", True),
    ("import demo.helper", "demo/relative.py", True),
    ("with open(os.path.join(here, 'demo', 'about.txt')) as f:\n    exec(f.read())", "demo/about.txt", True),
    ("subprocess.check_call([sys.executable, f'{here}/tools/a.py'])", "tools/a.py", True),
    ("os.system('./configure')", "configure", True),
    ("importlib.import_module('tests.a')", "tests/a.py", True),
    ("setup(packages=['demo'], long_description=open('README.rst').read())", "demo/helper.py", False),
    ("exec(open('demo/about.py').read())\nopen('README.rst').read()", "README.rst", False),
])
def test_what_setup_py_reaches(rea, tmp_path, setup, edited, is_reached):
    def release(version, text):
        return sdist(version, {"setup.py": "here = os.path.dirname(__file__)\n" + setup,
                               "demo/helper.py": "from . import relative\n", edited: text})
    result = compare(rea, tmp_path, release("1.0", "1\n"), release("1.1", "2\n"))
    assert (ranks(result)[edited] == "install_script") == is_reached


@pytest.mark.parametrize("script, edited, is_reached", [
    (". /usr/share/demo/lib", "usr/share/demo/lib", True),
    ('D=/usr/share/doc/demo\nif true; then\n  "$DPKG_ROOT$D/README" --now\nfi', "usr/share/doc/demo/README",
     True),
    ("case $1 in configure) x=$(demo-setup) ;; esac", "usr/sbin/demo-setup", True),
    ("su -s /bin/sh demo -c 'perl /usr/share/demo/a.txt'", "usr/share/demo/a.txt", True),
    ('for f in /usr/share/demo/*.sh; do . "$f"; done', "usr/share/demo/b.sh", True),
    ("run-parts /usr/share/demo/steps", "usr/share/demo/steps/one", True),
    ("python3 - <<EOF\nimport demo\nEOF", "usr/lib/python3/dist-packages/demo/__init__.py", True),
    ("/usr/bin/linked", "usr/share/demo/real", True),
    ("update-alternatives --install /usr/bin/x x /usr/bin/demo 1", "usr/bin/demo", False),
    ("cat <<EOF\ndemo is installed\nEOF\n# demo\ncommand -v demo", "usr/bin/demo", False),
    ('case "$1" in\n  demo|other) true ;;\nesac', "usr/bin/demo", False),
])
def test_what_a_maintainer_script_reaches(rea, tmp_path, script, edited, is_reached):
    def release(version, text):
        return debian(version, {"usr/bin/linked": File(link="../share/demo/real"), edited: text},
                      {"postinst": f"#!/bin/sh\nset -e\n{script}\n"})
    result = compare(rea, tmp_path, release("1.0", "1\n"), release("1.1", "2\n"))
    assert (ranks(result)[edited] == "install_script") == is_reached


def test_a_library_of_a_program_that_an_installer_runs(rea, tmp_path):
    def release(version, value):
        library = compile_program(tmp_path / "libdemo.so.1", f"int main() {{ return {value}; }}",
                                  flags=["-Wl,-soname,libdemo.so.1"])
        program = compile_program(tmp_path / "demo", "int main() {}", flags=["-x", "none", library])
        return debian(version,
                      {"usr/bin/demo": program.read_bytes(), "usr/lib/libdemo.so.1": library.read_bytes()},
                      {"postinst": "#!/bin/sh\ndemo\n"})
    assert ranks(compare(rea, tmp_path, release("1.0", 1),
                         release("1.1", 2)))["libdemo.so.1"] == "install_script"


def test_what_the_extension_of_a_gem_requires(rea, tmp_path):
    def release(version, text):
        return gem(version, {"ext/extconf.rb": "require_relative '../test/helper'\n", "test/helper.rb": text},
                   extensions=["ext/extconf.rb"])
    assert ranks(compare(rea, tmp_path, release("1.0", "a"),
                         release("1.1", "b")))["helper.rb"] == "install_script"


def test_an_unchanged_file_that_comes_into_use_is_read(rea, tmp_path):
    files = {"test/data.js": "require('./more.png')\n", "test/more.png": RUNS}
    result = compare(rea, tmp_path, npm("1.0.0", files), npm("1.0.1", files, main="test/data.js"))
    first = result["findings"][0]
    assert (first["kind"], first["path"]) == ("new_capability", "package/test/more.png")
    assert first["quoted"]["facts"][0] == {"label": "Reached from", "values": ["package/test/data.js"]}
    assert result["totals"]["changed"] == 1


@pytest.mark.parametrize("old, added, kind", [
    (PLAIN, {"lib/a.js": RUNS}, "new_capability"),
    (RUNS, {"lib/a.js": RUNS}, "notable_file_added"),
    (RUNS, {"lib/a.js": "require('./b.gif')", "lib/b.gif": RUNS}, "new_capability"),
    (PLAIN, {"lib/a.js": PLAIN}, "code_loaded"),
])
def test_new_code_that_is_loaded(rea, tmp_path, old, added, kind):
    both = {"index.js": "try { require('./lib/a') } catch {}\n", "old.js": old}
    assert compare(rea, tmp_path, npm("1.0.0", both),
                   npm("1.0.1", both | added))["findings"][0]["kind"] == kind


def test_a_module_planted_beside_setup_py(rea, tmp_path):
    both = {"setup.py": "from setuptools import setup\n"}
    result = compare(rea, tmp_path, sdist("1.0", both), sdist("1.1", both | {"setuptools.py": PYTHON_RUNS}))
    assert ranks(result)["setuptools.py"] == "install_script"


def test_one_file_is_ranked_by_the_whole_package(rea, tmp_path):
    old, new = (npm("1.0.0", {"scripts/setup.js": "require('../a')", "a.js": text}, scripts={"install": NODE})
                for text in ("1", "2"))
    assert ranks(compare(rea, tmp_path, old, new, "--path", "a.js"))["a.js"] == "install_script"
