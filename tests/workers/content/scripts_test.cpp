#include <gtest/gtest.h>

#include <array>
#include <random>

#include "workers/content/capabilities/script_signs.h"
#include "workers/content/capabilities/sign_filter.h"
#include "workers/content/compare.h"
#include "workers/content/minified.h"
#include "workers/content/reach/references.h"

namespace rea::content {
namespace {

using scripts::Grammar;
using Topics = std::set<Topic>;

Topics topics_of(const std::vector<Sighting>& sightings) {
  Topics topics;
  for (const Sighting& sighting : sightings) topics.insert(sighting.topic);
  return topics;
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

struct SignCase {
  std::string_view path;
  std::string_view code;
  std::optional<Topic> topic;
};

constexpr Topic runs = Topic::runs_programs;
constexpr Topic evaluates = Topic::evaluates_code;
constexpr Topic connects = Topic::uses_network;
constexpr Topic secrets = Topic::reads_secrets;

constexpr auto sign_cases = std::to_array<SignCase>({
    {"a.js", "require('child' + '_process')", runs},
    {"a.js", "require('child' /* c */ + // d\n '_process')", runs},
    {"a.js", "const a = 'child', b = '_process'; require(`${a}${b}`)", runs},
    {"a.js", "let name = 'ht'; name += 'tps'; require(name)", connects},
    {"a.js", "require(['child', 'process'].join('_'))", runs},
    {"a.js", "require('child'.concat('_process'))", runs},
    {"a.js", "require('ssecorp_dlihc'.split('').reverse().join(''))", runs},
    {"a.js", "require(atob('Y2hpbGRfcHJvY2Vzcw=='))", runs},
    {"a.js", "require(Buffer.from('6e6574', 'hex').toString())", connects},
    {"a.js", "require(String.fromCharCode(110, 101, 116))", connects},
    {"a.js", R"(require('\x6e\u0065\164'))", connects},
    {"a.js", "const load = require; load('n' + 'et')", connects},
    {"a.js", "globalThis['ev' + 'al'](x)", evaluates},
    {"a.js", "(0, eval)(x)", evaluates},
    {"a.js", "[x].map(eval)", evaluates},
    {"a.js", "import {runInThisContext as run} from 'node:vm'; run(x)", evaluates},
    {"a.js", "read(home + '/.np' + 'mrc')", secrets},
    {"a.js", "read(path.join(home, '.aws', 'credentials'))", secrets},
    {"a.js", "const {NPM_TOKEN} = process.env", secrets},
    {"a.js", "send(JSON.stringify(process.env))", secrets},
    {"a.js", "require(name)", Topic::loads_code},
    {"a.js", "x = 1. / 2; y = '/'; eval(z) // '", evaluates},
    {"a.js", "function f() {} /'/.test(y); eval(z) // '", evaluates},
    {"a.js", "x = y++ / 2; z = '/'; eval(z) // '", evaluates},
    {"a.js", "x = <a>// </a>; eval(z)", evaluates},
    {"a.js", "if (x) { @ } eval(z)", evaluates},
    {"a.ts", "const x: Array<string> = <string[]>y; eval(z)", evaluates},
    {"a.js", "x = 1; /* require('child_process') */ // eval(y)", {}},
    {"a.js", "throw new Error('do not use eval(x) or fetch(y)')", {}},
    {"a.js", "function fetch(key) {} fetch(1); /a/.exec(b); a.eval(c)", {}},
    {"a.js", "root = Function('return this')(); Function.prototype.call; typeof fetch", {}},
    {"a.py", "import os as o\no.system(x)", runs},
    {"a.py", "getattr(__import__('o' + 's'), 'sys' 'tem')(x)", runs},
    {"a.py", "from socket import create_connection as c\ndef f():\n    if a:\n        c(x)", connects},
    {"a.py", "x = f'{eval(y)}'", evaluates},
    {"a.py", "x = f\"{\"#\"}\"; eval(y)", evaluates},
    {"a.py", "open('crmpn.'[::-1])", secrets},
    {"a.py",
     "x = 1  # os.system(y)\ndef f():\n    '''subprocess.run(x) reads .npmrc'''\n    return 'eval(x)'",
     {}},
    {"a.sh", "A=cu; ${A}\"r\"l -O \"$1\"", connects},
    {"a.sh", "cat x |\n  bash", runs},
    {"a.sh", "cat ~/.np''mrc", secrets},
    {"a.sh", "if ((; then curl -O x", connects},
    {"a.sh", "true # curl -O x | sh", {}},
});

// Long enough that only an excerpt of the script is parsed.
std::string filler_for(std::string_view path) {
  if (path.ends_with(".sh")) return "";
  return repeated(
      path.ends_with(".py") ? "def pad(q):\n    return q + 1\n" : "function pad(q) { return q + 1 }\n", 600);
}

TEST(Capabilities, AreFoundInShortAndLongScriptsAlike) {
  for (const auto& [path, code, topic] : sign_cases) {
    const Topics wanted = topic ? Topics{*topic} : Topics();
    EXPECT_EQ(topics_of(find_capabilities(path, code)), wanted) << code;
    const std::string padded = filler_for(path) + std::string(code) + "\n" + filler_for(path);
    EXPECT_EQ(topics_of(find_capabilities(path, padded)), wanted) << code;
  }
}

TEST(Capabilities, ASignHasItsPlaceAndItsFunctionInALongScript) {
  const std::string text = filler_for("a.js") + "var c = require('https');" + filler_for("a.js") +
                           "class A { send(x) { if (x) { c.get(x) } } }";
  const std::vector<Sighting> sightings = find_capabilities("a.js", text);
  ASSERT_EQ(sightings.size(), 2U);
  EXPECT_EQ(sightings[1].match, "c.get(x)");
  EXPECT_EQ(sightings[1].function, "A.send");
}

TEST(Capabilities, AnExcerptParsesAndShowsWhatTheWholeScriptDoes) {
  constexpr auto frames = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"if (a) b(); else {", "}"},
       {"do {", "} while (a);"},
       {"switch (a) { case 1: b(); default: {", "} }"},
       {"x = {f() {", "}, g: 1};"},
       {"class A { f() { b() } g() {", "} }"},
       {"try { b() } catch {", "} finally { b() }"},
       {"x = `${(() => {", "})()}`;"},
       {"for (;;) { b()\nconst c = 1\n", "}"},
       {"b(); var s = 'a';", "b();"}});
  std::mt19937 random(7);
  for (int round = 0; round < 400; ++round) {
    const SignCase& inner = sign_cases[random() % 21];
    if (inner.code.starts_with("import")) continue;
    std::string text(inner.code);
    for (auto depth = random() % 5; depth > 0; --depth) {
      const auto& [open, close] = frames[random() % frames.size()];
      text = std::string(open) + text + ";" + std::string(close);
    }
    auto excerpt = scripts::Excerpt::of(text, scripts::Dialect::javascript, SignFilter(Grammar::javascript));
    ASSERT_TRUE(excerpt) << text;
    const auto part = scripts::Script::parse(std::move(*excerpt), Grammar::javascript, 1 << 24);
    const ScriptSigns signs = find_script_signs(*part, text);
    ASSERT_TRUE(signs.is_complete) << text << "\n" << part->tree.text();
    ASSERT_EQ(topics_of(signs.sightings), Topics{*inner.topic}) << text;
  }
}

TEST(Parser, RefusesWhatExceedsItsMemory) {
  const std::string text = repeated("a(b);", 20'000);
  EXPECT_TRUE(scripts::SyntaxTree::parse(text, Grammar::javascript));
  EXPECT_FALSE(scripts::SyntaxTree::parse(text, Grammar::javascript, 1 << 20));
}

TEST(Parser, DepthHidesNothing) {
  constexpr std::size_t depth = 20'000;
  for (const auto& [open, close] :
       {std::pair("(", ")"), {"[", "]"}, {"a=>", ""}, {"a+", ""}, {"`${", "}`"}}) {
    const std::string text =
        "x=" + repeated(open, depth) + "require('./b' + '.js')" + repeated(close, depth) + ";eval(x)";
    EXPECT_TRUE(topics_of(find_capabilities("a.js", text)).contains(evaluates)) << open;
    EXPECT_TRUE(find_references(text, Language::javascript, "a")
                    .found.contains({Reference::Manner::module, "./b.js", Language::javascript}))
        << open;
  }
}

TEST(Parser, ManyHereDocumentsHideNoCommand) {
  for (std::size_t length = 990; length < 1030; ++length) {
    const std::string word(length, 'E');
    const std::string text = "cat <<" + word + "\n" + word + "\n./job\n";
    EXPECT_TRUE(
        find_references(text, Language::shell, "a").found.contains({Reference::Manner::script, "./job"}))
        << length;
  }
}

TEST(Parser, ALineContinuationHidesNoCommand) {
  // The second start cannot be parsed.
  for (const std::string start : {"#!/bin/sh\n", "#!/bin/sh\n)\n"}) {
    for (const char* command : {"wg\\\net $u", "w\\\n\\\nge\\\nt $u", "'wg'\\\net $u", "\"wg\\\net\" $u",
                                "sudo \\\n wg\\\net $u", "x=$(cu\\\nrl $u)", "ab=wget; $a\\\nb $u",
                                "echo a\\\n#b; wget $u", "# a\\\nwget $u", "echo a\\\\\nwget $u"}) {
      EXPECT_TRUE(topics_of(find_capabilities("a.sh", start + command + "\n")).contains(Topic::uses_network))
          << start << command;
    }
    EXPECT_TRUE(find_references(start + "./jo\\\nb\n", Language::shell, "a")
                    .found.contains({Reference::Manner::script, "./job"}))
        << start;
  }
  EXPECT_TRUE(find_capabilities("a.sh", "echo wg\\\net \\\n  x\n").empty());
}

TEST(Urls, EndWithTheirFieldInACertificate) {
  for (const std::size_t length : {20U, 48U, 127U, 128U, 255U, 256U, 300U}) {
    const std::string url = "https://" + std::string(length - 11, 'a') + ".hu";
    std::string bytes = length < 128 ? "\x86" : length < 256 ? "\x16\x81" : "\x86\x82\x01";
    bytes += static_cast<char>(length) + url + "0a\x06\x08";
    EXPECT_EQ(urls_in(bytes), std::vector<std::string_view>{url}) << length;
    EXPECT_EQ(urls_in(readable_text(bytes)), std::vector<std::string_view>{url}) << length;
  }
}

TEST(References, AreFoldedAtEitherScrutiny) {
  for (const Scrutiny scrutiny : {Scrutiny::routine, Scrutiny::thorough}) {
    const auto loads = [&](std::string_view text, Language language, const std::string& module) {
      return find_references(text, language, "a", scrutiny)
          .found.contains({Reference::Manner::module, module, language});
    };
    EXPECT_TRUE(
        loads("const p = './li'; function f() { require(p + 'b/x') }", Language::javascript, "./lib/x"));
    EXPECT_TRUE(loads("const r = require; r(atob('Li94'))", Language::javascript, "./x"));
    EXPECT_TRUE(loads("export * from './x'; using y = z", Language::javascript, "./x"));
    EXPECT_FALSE(loads("a() // require('./x')", Language::javascript, "./x"));
    EXPECT_TRUE(loads("try:\n    pass\nexcept E:\n    __import__('a' + '.b')", Language::python, "a/b"));
    EXPECT_TRUE(loads("def f(:\n  import a.b", Language::python, "a/b"));
  }
}

enum class Verdict : std::uint8_t { renamed, observably_renamed, changed };

Verdict verdict_on(std::string_view before, std::string_view after) {
  AlignedScripts aligned;
  EXPECT_TRUE(align_scripts(aligned, before, after)) << after;
  if (!aligned.script.edits.empty()) return Verdict::changed;
  return aligned.observable_renames.empty() && aligned.redealt_names.empty() ? Verdict::renamed
                                                                             : Verdict::observably_renamed;
}

TEST(MinifiedDiff, CallsARenameHarmlessOnlyIfItIs) {
  using enum Verdict;
  const std::initializer_list<std::tuple<std::string_view, std::string_view, Verdict>> cases{
      {"f((a,b)=>{c:for(;;){if(a)break c;b()}})", "f((b,a)=>{d:for(;;){if(b)break d;a()}})", renamed},
      {"f(a=>({a}))", "f(b=>({a:b}))", renamed},
      {"f(({a})=>a)", "f(({a:b})=>b)", renamed},
      {"import{a}from'm';export{a}", "import{a as b}from'm';export{b as a}", renamed},
      {"f(()=>{function a(){}a()})", "f(()=>{function b(){}b()})", renamed},
      {"f((a,b)=>a-b)", "f((a,b)=>b-a)", changed},
      {"f(a=>b=>a)", "f(b=>b=>b)", changed},
      {"f(a=>g)", "f(a=>h)", changed},
      {"f(a=>({a}))", "f(b=>({b}))", changed},
      {"f(({a})=>a)", "f(({b})=>b)", changed},
      {"f(a=>({__proto__:a}))", "f(__proto__=>({__proto__}))", changed},
      {"export const a=1", "export const b=1", changed},
      {"let a;export{a}", "let b;export{b}", changed},
      {"import{a}from'm';a()", "import{b}from'm';b()", changed},
      {"f(function(a){var a;return a})", "f(function(a){var b;return b})", changed},
      {"f(function(){{function a(){}}return a})", "f(function(){{function b(){}}return a})", changed},
      {"f({[a](a){}})", "f({[b](b){}})", changed},
      {"f(function(x=a){var a})", "f(function(x=b){var b})", changed},
      {"f(function(a){return arguments})", "f(function(arguments){return arguments})", changed},
      {"f(A=><A/>)", "f(a=><a/>)", changed},
      {"f(()=>{return a})", "f(()=>{return\na})", changed},
      {"f(a=>` ${a}`)", "f(a=>`  ${a}`)", changed},
      {"f(a=>eval('a'))", "f(b=>eval('a'))", observably_renamed},
      {"f(a=>{with(o)a})", "f(b=>{with(o)b})", observably_renamed},
      {"var a=1", "var b=1", observably_renamed},
      {"f(()=>{function a(){}return a.name})", "f(()=>{function b(){}return b.name})", observably_renamed},
      {"f(()=>{let a=()=>1;g(a)})", "f(()=>{let b=()=>1;g(b)})", observably_renamed},
      {"f(class a{})", "f(class b{})", observably_renamed},
  };
  for (const auto& [before, after, verdict] : cases)
    EXPECT_EQ(verdict_on(before, after), verdict) << before << "  " << after;
}

TEST(SameCode, IsClaimedOnlyForCommentsAndLayout) {
  const std::initializer_list<std::tuple<const char*, std::string_view, std::string_view, bool>> cases{
      {"a.js", "f(a, /* old */ b)\n", "// new\nf(\n  a,\n  b);\n", true},
      {"a.py", "if a:\n  b()  # old\n", "if a:\n    b( )\n", true},
      {"a.sh", "a  b # old\n", "# new\na \\\n b\n", true},
      {"a.js", "function f() { return a }", "function f() { return\na }", false},
      {"a.js", "f('a b')", "f('a  b')", false},
      {"a.js", "f(`\n// old\n`)", "f(`\n// new\n`)", false},
      {"a.js", "a\n++b", "a++\nb", false},
      {"a.js", "if (a); b()", "if (a) b()", false},
      {"a.js", "#!/usr/bin/node -a\nb()", "#!/usr/bin/node - a\nb()", false},
      {"a.py", "if a:\n  b()\nc()\n", "if a:\n  b()\n  c()\n", false},
      {"a.py", "# coding: utf-7\n# a\n", "# coding: utf-7\n# +AAo-b()\n", false},
      {"a.sh", "a b\n", "a\nb\n", false},
      {"a.sh", "a=1 b\n", "a=1; b\n", false},
      {"a.sh", "rm -r $a/b\n", "rm -r $a /b\n", false},
      {"a.sh", "cat <<E\n# old\nE\n", "cat <<E\n# new\nE\n", false},
  };
  for (const auto& [path, before, after, is_same] : cases) {
    const Report report = compare({.path = path}, before, after);
    EXPECT_EQ(report.caveats.contains(Caveat::same_code), is_same) << after;
    EXPECT_TRUE(report.noise.empty()) << after;
  }
}

}  // namespace
}  // namespace rea::content
