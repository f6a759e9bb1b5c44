"""The function tools on class files, DEX files and the packages that hold them."""
import re
import struct

import pytest

from diff_inputs import write_folder, zipped
from java_inputs import assemble_dex, compile_java, methods_by_dexdump, methods_by_javap
from packages import write

SOURCES = {
    "shop/Till.java": """
        package shop;
        import java.util.List;
        public class Till {
          @interface Route { String value(); }
          sealed interface Price permits Fixed, Free { long cents(); }
          record Fixed(long cents) implements Price {}
          static final class Free implements Price { public long cents() { return 0; } }
          static class Base { public String label() { return "base"; } }
          interface Labelled { String label(); }
          static class Heir extends Base implements Labelled {}
          static class Unrelated { public long cents() { return 1; } }

          static long total;
          long add(Price price) { return total += price.cents(); }
          long add(int cents, String[] why) { return total += cents * 5000000000L + (long) 2.5e10; }
          String show(Labelled thing) { return thing.label(); }
          @Route("/refund") void refund(List<String> lines) {
            lines.forEach(line -> System.out.println("refund of " + line));
          }
          int open(int drawer) {
            try {
              switch (drawer) {
                case 1: case 2: case 3: return Runtime.getRuntime().exec("drawer is jammed").hashCode();
                default: drawer += 300;
              }
            } catch (java.io.IOException fault) { throw new IllegalStateException("naïve 😀"); }
            switch (drawer) { case -7: return 1; case 90000: return 2; default: return 3; }
          }
        }""",
    "shop/Main.java": """
        package shop;
        public class Main extends Thread {
          public static void main(String[] arguments) { new Till().open(1); new Main().start(); }
        }""",
}

FIRST_DEX = """
    .class public Lapp/Screen;
    .super Landroid/app/Activity;
    .field static title:Ljava/lang/String; = "a first value"
    .method public onCreate(I)V
      .registers 8
      .param p1, "mode"
      :start
      const-string v0, "pressed pay"
      invoke-static {v0}, Lapp/Net;->send(Ljava/lang/String;)V
      :end
      .catch Ljava/io/IOException; {:start .. :end} :done
      invoke-virtual/range {p0 .. p0}, Lapp/Screen;->finish()V
      const-wide v2, 0x123456789L
      const/high16 v1, -0x40000000
      const/4 v1, -0x2
      new-array v0, v1, [S
      fill-array-data v0, :shorts
      sparse-switch p1, :cases
      invoke-custom {}, call_site_0("run", ()Ljava/lang/Runnable;, "for the site")@Lapp/Net;->link(\
Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;Ljava/lang/String;\
)Ljava/lang/invoke/CallSite;
      :done
      return-void
      :cases
      .sparse-switch
        -0x7 -> :start
        0x400 -> :done
      .end sparse-switch
      :shorts
      .array-data 2
        0x1s 0x2s 0x3s
      .end array-data
    .end method"""
SECOND_DEX = """
    .class public Lapp/Net;
    .super Ljava/lang/Object;
    .method public static send(Ljava/lang/String;)V
      .registers 2
      new-instance v0, Ljava/net/Socket;
      invoke-direct {v0}, Ljava/net/Socket;-><init>()V
      return-void
    .end method
    .method public static spare()V
      .registers 0
      return-void
    .end method"""


@pytest.fixture(scope="module")
def classes():
    return compile_java(SOURCES)


@pytest.fixture(scope="module")
def dexes():
    return {"classes.dex": assemble_dex(FIRST_DEX), "classes2.dex": assemble_dex(SECOND_DEX)}


@pytest.fixture
def jar(classes, tmp_path):
    return write(tmp_path / "shop.jar", zipped(classes))


@pytest.fixture
def apk(dexes, tmp_path):
    return write(tmp_path / "app.apk", zipped(dexes))


def result(rea, *arguments):
    return rea.ok(*arguments)["normalized_result"]


def names(dossier, part):
    return [item["name"] for item in dossier[part]["items"]]


def assembly(rea, target, method):
    lines = result(rea, "function", target, method, "--include-assembly")["assembly"]["items"]
    return [line.split(": ", 1)[1] for line in lines]


def users(rea, target, text):
    found = result(rea, "trace", target, text)["references"]
    return [each["containing_procedure"]["procedure"]["name"] for each in found]


def methods_by_rea(mcp, target):
    methods = {}
    for item in mcp.ok("list_procedures", target=str(target), limit=200)["normalized_result"]["items"]:
        dossier = mcp.ok("analyze_function", target=str(target), procedure=item["address"],
                         include_assembly=True)["normalized_result"]
        if signature := dossier["procedure"]["signature"]:
            text = "\n".join(dossier["assembly"]["items"])
            methods[re.search(r"\S+\(.*", signature)[0]] = (
                re.findall(r": invoke(?!dynamic|-custom)\S+ (?:\{.*\}, )?(.*?\)):", text),
                re.findall(r': (?:ldc|const-string v\d+,) "(.*)"', text))
    return methods


def test_methods_calls_and_strings_are_those_of_javap(mcp, jar, classes, tmp_path):
    folder = write_folder(tmp_path / "classes", classes)
    assert methods_by_rea(mcp, jar) == methods_by_javap(*(folder / path for path in classes))


def test_methods_calls_and_strings_are_those_of_dexdump(mcp, apk):
    assert methods_by_rea(mcp, apk) == methods_by_dexdump(apk)


@pytest.mark.parametrize("name", ["shop.jar", "shop.war", "shop.aar", "folder"])
def test_a_package_is_one_program(rea, classes, tmp_path, name):
    main = {path: data for path, data in classes.items() if "Main" in path}
    rest = zipped({path: data for path, data in classes.items() if path not in main})
    files = {"shop.war": {"WEB-INF/classes/" + path: data for path, data in main.items()} |
             {"WEB-INF/lib/till.jar": rest},
             "shop.aar": {"classes.jar": zipped(classes)}}.get(name, classes)
    target = tmp_path / name
    target = write_folder(target, files) if name == "folder" else write(target, zipped(files))
    assert users(rea, target, "is jammed") == ["shop.Till.open"]
    assert names(result(rea, "function", target, "Till.open"), "callers") == ["shop.Main.main"]


def test_references_cross_the_dex_files_of_an_apk(rea, apk):
    assert users(rea, apk, "pressed pay") == ["app.Screen.onCreate"]
    assert names(result(rea, "function", apk, "send"), "callers") == ["app.Screen.onCreate"]
    assert "android.app.Activity.finish" in names(result(rea, "function", apk, "onCreate"), "callees")


def test_a_class_is_a_program_alone_and_in_a_package(rea, classes, jar, tmp_path):
    alone = rea.ok("analyze", write(tmp_path / "unnamed", classes["shop/Main.class"]))
    member = rea.ok("analyze", jar, "--document", "shop/Main.class")
    assert alone["subject"]["format"] == member["subject"]["format"] == "java-class"
    assert alone["normalized_result"]["procedure_count"] == member["normalized_result"]["procedure_count"]


def test_the_hierarchy_gives_the_candidates_of_a_virtual_call(rea, jar):
    assert names(result(rea, "function", jar, "add(Price)"), "callees") == [
        "shop.Till$Price.cents", "shop.Till$Fixed.cents", "shop.Till$Free.cents"]
    assert names(result(rea, "function", jar, "Base.label"), "callers") == ["shop.Till.show"]
    assert names(result(rea, "function", jar, "Unrelated.cents"), "callers") == []


def test_strings_of_annotations_lambdas_and_concatenation(rea, jar):
    assert users(rea, jar, "/refund") == ["shop.Till.refund"]
    assert users(rea, jar, "refund of") == ["shop.Till.lambda$refund$0"]
    assert users(rea, jar, "naïve 😀") == ["shop.Till.open"]
    assert names(result(rea, "function", jar, "lambda$refund$0"), "callers") == ["shop.Till.refund"]


def test_overloads_are_offered_with_their_signatures(rea, jar):
    offered = rea.error("function", jar, "add")["details"]["near_matches"]
    assert offered == ["shop.Till.add(shop.Till$Price)", "shop.Till.add(int, java.lang.String[])"]
    for typed in (offered[1], "add(int,String[])", "Till#add(int, String[])"):
        assert result(rea, "function", jar, typed)["procedure"]["name"] == offered[1]
    assert rea.error("function", jar, "Till.opne")["details"]["near_matches"] == ["shop.Till.open"]


def test_imports_are_named_for_the_class_that_they_are_inherited_from(rea, jar):
    imports = {item["name"] for item in result(rea, "imports", jar)["items"]}
    assert {"java.lang.Thread.start", "java.lang.Runtime.exec", "java.lang.System.out"} <= imports
    assert len(result(rea, "xrefs", jar, "Runtime.exec")) == 1
    assert len(result(rea, "xrefs", jar, "Till.total")) == 4


def test_class_disassembly_has_its_constants_resolved(rea, jar):
    lines = assembly(rea, jar, "Till.open") + assembly(rea, jar, "add(int,String[])")
    assert {"iinc 1, 300 ; drawer", "ldc2_w 5000000000L", "getstatic shop.Till.total: long",
            "invokevirtual java.lang.Runtime.exec(java.lang.String): java.lang.Process"} <= set(lines)
    assert any(re.fullmatch(r"lookupswitch -7: \w+, 90000: \w+, default: \w+", line) for line in lines)
    assert any("catches java.io.IOException" in line for line in lines)
    assert not any("#" in line for line in lines)


def test_dex_disassembly_has_its_constants_resolved(rea, apk):
    lines = assembly(rea, apk, "onCreate")
    assert {"const-wide v2, 4886718345", "const/high16 v1, -1073741824", "const/4 v1, -2",
            "new-array v0, v1, short[]",
            "fill-array-data v0, 2, 010002000300"} <= set(lines)
    assert any(re.fullmatch(r"sparse-switch v7, -7: \w+, 1024: \w+, default: \w+ ; v7 mode", line)
               for line in lines)
    site = "invoke-custom {}, run(): java.lang.Runnable by invokestatic app.Net.link("
    assert any(line.startswith(site) and
               line.endswith('with "for the site"') for line in lines)


def test_methods_that_share_their_code_stay_apart(rea, dexes, tmp_path):
    dex = dexes["classes2.dex"]
    data = struct.unpack_from("<I", dex, struct.unpack_from("<I", dex, 0x64)[0] + 24)[0]
    shared = dex[:data + 10] + dex[data + 6:data + 8] + dex[data + 12:]
    assert names(result(rea, "function", write(tmp_path / "a.dex", shared), "Socket.<init>"), "callers") == [
        "app.Net.send", "app.Net.spare"]


def test_a_later_copy_of_a_class_is_found_only_by_its_place(rea, classes, tmp_path):
    copy = "META-INF/versions/21/shop/Main.class"
    newer = classes["shop/Main.class"][:6] + b"\0\x45" + classes["shop/Main.class"][8:]
    jar = write(tmp_path / "both.jar", zipped({copy: newer} | classes))
    assert result(rea, "function", jar, "Main.main")["procedure"]["name"] == "shop.Main.main"
    assert f"shop.Main.main(java.lang.String[]) in {copy}" in names(
        result(rea, "function", jar, "Till.open"), "callers")


def test_a_damaged_class_leaves_a_partial_answer_that_says_so(rea, classes, tmp_path):
    jar = write(tmp_path / "cut.jar", zipped(classes | {"shop/Main.class": classes["shop/Main.class"][:40]}))
    record = rea.ok("trace", jar, "is jammed")
    assert len(record["normalized_result"]["references"]) == 1
    assert any('"shop/Main.class" was not read in full' in each for each in record["limitations"])
    for target in ([write(tmp_path / "Main.class", classes["shop/Main.class"][:40])],
                   [jar, "--document", "shop/Main.class"]):
        assert "cannot be read as Java bytecode" in rea.error("analyze", *target)["message"]


def test_a_damaged_dex_leaves_a_partial_answer_that_says_so(rea, dexes, tmp_path):
    record = rea.ok("trace", write(tmp_path / "cut.dex", dexes["classes2.dex"][:-20]), "Socket")
    assert len(record["normalized_result"]["references"]) == 1
    assert any("shorter than its header says" in each for each in record["limitations"])


def test_names_and_comments_are_kept(mcp, jar):
    mcp.ok("open_binary", path=str(jar))
    address = mcp.ok("analyze_function", procedure="Till.open")["normalized_result"]["procedure"]["address"]
    mcp.ok("set_address_name", address=address, name="kick_drawer")
    mcp.ok("set_comment", address=address, comment="runs a program")
    assert "kick_drawer" in names(
        mcp.ok("analyze_function", procedure="main")["normalized_result"], "callees")
    assert mcp.ok("comment", address=address)["normalized_result"] == "runs a program"
