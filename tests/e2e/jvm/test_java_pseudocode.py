"""Pseudocode of class files and DEX files: it means what the bytecode does, and reads as Java."""
import re
from collections import defaultdict

import pytest

import java_corpus
from diff_inputs import zipped
from java_inputs import assemble_dex, compile_java
from packages import write
from random_java import random_entries

# Java refuses these, though they mean the same. Any other entry must compile again.
REFUSED = {"entries": "the cast to Iterable<Map.Entry> lacks type arguments"}

SOURCE = """
    package shop;
    import java.io.*;
    import java.util.List;
    public class Till {
      long total;
      int ring(List<String> items, int[] prices) throws IOException {
        for (String item : items) {
          switch (item) {
            case "refund": throw new IOException("no refund of " + item + '!');
            case "bag": total++;
          }
        }
        synchronized (this) {
          for (int price : prices) total += price;
        }
        try {
          Runnable print = () -> System.out.println(total);
          print.run();
        } catch (IllegalStateException | SecurityException fault) {
          return fault.getMessage().indexOf(':');
        } finally {
          total = 0;
        }
        return (int) total;
      }
    }"""
PSEUDOCODE = """\
import java.io.IOException;
import java.util.List;

int ring(List items, int[] prices) throws IOException {
  for (String item : (Iterable<String>) items) {
    switch (item) {
      case "refund":
        throw new IOException("no refund of " + item + "!");
      case "bag":
        this.total++;
        break;
    }
  }
  synchronized (this) {
    for (int price : prices) {
      this.total += price;
    }
  }
  try {
    Runnable print = this::lambda$ring$0;
    print.run();
  } catch (IllegalStateException | SecurityException fault) {
    return fault.getMessage().indexOf(':');
  } finally {
    this.total = 0L;
  }
  return (int) this.total;
}"""


def pseudocode_by_entry(mcp, target):
    mcp.ok("open_binary", path=str(target))
    owners, offset = {}, 0
    while items := mcp.ok("list_procedures", offset=offset, limit=500)["normalized_result"]["items"]:
        offset += len(items)
        for item in items:
            if found := re.match(r"Original_([a-zA-Z0-9]+)\.", item["value"]):
                owners[item["address"]] = found[1]
    methods = defaultdict(list)
    for start in range(0, len(owners), 20):
        batch = mcp.ok("batch_decompile", addresses=list(owners)[start:start + 20], max_lines=2000)
        for item in batch["normalized_result"]["items"]:
            methods[owners[item["address"]]].append(item["pseudocode"])
    return methods


def test_pseudocode_compiles_again_and_behaves_the_same(mcp, tmp_path):
    corpus = java_corpus.entries()
    entries = corpus | random_entries(range(30))
    java_corpus.compile_originals(tmp_path / "debug", corpus, *java_corpus.DEBUG)
    java_corpus.compile_originals(tmp_path / "plain", entries, "-g:none")
    smali = re.split(r"(?m)^(?=\.class)", (java_corpus.CORPUS / "optimized.smali").read_text())[1:]
    targets = {"Debug": tmp_path / "debug", "Plain": tmp_path / "plain",
               "Optimized": write(tmp_path / "optimized.dex", assemble_dex(*smali))}
    for kind, name in {"DebugDex": "debug.dex", "ReleaseDex": "release.dex"}.items():
        targets[kind] = write(tmp_path / name, (java_corpus.CORPUS / name).read_bytes())
    sources = {f"{kind}_{name}": java_corpus.source_from(kind, name, entries[name], methods)
               for kind, target in targets.items()
               for name, methods in pseudocode_by_entry(mcp, target).items()}

    verdicts = java_corpus.judge(tmp_path / "plain", tmp_path / "again", sources)
    assert len(verdicts) == 3 * len(corpus) + len(entries) + len(smali)
    assert {name: verdict for name, verdict in verdicts.items() if verdict != "same" and
            not (verdict.startswith("does not compile") and name.split("_")[1] in REFUSED)} == {}


@pytest.fixture(scope="module")
def till():
    return compile_java({"shop/Till.java": SOURCE})


def test_two_calls_lead_from_a_string_to_java(rea, till, tmp_path):
    jar = write(tmp_path / "shop.jar", zipped(till))
    [use] = rea.ok("trace", jar, "no refund")["normalized_result"]["references"]
    name = use["containing_procedure"]["procedure"]["name"]
    assert PSEUDOCODE in rea.run("decompile", jar, name, "--format", "text").stdout


def test_a_method_that_makes_no_sense_is_given_as_disassembly(rea, tmp_path):
    dex = write(tmp_path / "a.dex", assemble_dex("""
        .class LOdd;
        .super Ljava/lang/Object;
        .method static unset()I
          .registers 1
          return v0
        .end method"""))
    said = rea.run("decompile", dex, "unset", "--format", "text").stdout
    assert "return v0" in said and "It reads a local that nothing has set" in " ".join(said.split())


def test_a_super_call_that_names_its_own_class_is_no_recursion(rea, tmp_path):
    dex = write(tmp_path / "a.dex", assemble_dex("""
        .class LHeir;
        .super Ljava/lang/Object;
        .method public hashCode()I
          .registers 1
          invoke-super {p0}, LHeir;->hashCode()I
          move-result v0
          return v0
        .end method"""))
    assert "return super.hashCode();" in rea.run("decompile", dex, "Heir.hashCode", "--format", "text").stdout


def test_a_class_that_is_cut_before_its_bootstrap_methods_says_so(rea, till, tmp_path):
    cut = write(tmp_path / "Till.class", till["shop/Till.class"][:-60])
    said = rea.run("decompile", cut, "ring", "--format", "text").stdout
    assert "A call site has no bootstrap method" in " ".join(said.split())


def test_a_desugared_lambda_names_its_body_and_no_variable_hides_a_class(rea, tmp_path):
    dex = write(tmp_path / "a.dex", assemble_dex("""
        .class Lapp/Home;
        .super Ljava/lang/Object;
        .method static task(I)Ljava/lang/Runnable;
          .registers 2
          invoke-static {p0}, Lapp/i;->a(I)V
          new-instance v0, Lapp/Home$$ExternalSyntheticLambda0;
          invoke-direct {v0}, Lapp/Home$$ExternalSyntheticLambda0;-><init>()V
          return-object v0
        .end method""", """
        .class final synthetic Lapp/Home$$ExternalSyntheticLambda0;
        .super Ljava/lang/Object;
        .method constructor <init>()V
          .registers 1
          return-void
        .end method
        .method public run()V
          .registers 1
          invoke-static {}, Lapp/Home;->lambda$task$0()V
          return-void
        .end method"""))
    assert rea.run("decompile", dex, "task", "--format", "text").stdout.splitlines()[1:3] == [
        "  i.a(i2);", "  return new Home$$ExternalSyntheticLambda0() /* Home::lambda$task$0 */;"]
