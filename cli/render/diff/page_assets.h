#pragma once

#include <string_view>

// The style sheet and the script of the HTML page. Neither ever holds text from a package.
namespace rea::cli::diff {

inline constexpr std::string_view page_style = R"css(
:root { color-scheme: light dark; --ink: #1c2128; --soft: #59636e; --paper: #fff; --panel: #f6f8fa; --rule: #d5dbe1;
  --link: #0a5cc2; --critical: #8f1230; --high: #cc3d1d; --medium: #9a6700; --low: #54749a; --noise: #7d8792;
  --gain: #e3f9e8; --loss: #ffebe9; --gain-mark: #a6ecb8; --loss-mark: #ffc0bb; }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e9ef; --soft: #9aa5b1; --paper: #0f1319; --panel: #181e26;
  --rule: #323a45; --link: #6cb2ff; --gain: #12291b; --loss: #33161a; --gain-mark: #1f5a32; --loss-mark: #77282d; } }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0 auto; max-width: 96rem; padding: 1.5rem; font: 15px/1.45 system-ui, sans-serif; color: var(--ink);
  background: var(--paper); }
h1 { margin: 0; font-size: 1.6rem; overflow-wrap: anywhere; }
h2 { margin: 1.5rem 0 .5rem; font-size: 1.05rem; }
p { margin: .4rem 0; }
a { color: var(--link); text-decoration: none; }
a:hover { text-decoration: underline; }
code, .hunk { font: 12.5px/1.5 ui-monospace, Menlo, Consolas, monospace; overflow-wrap: anywhere; unicode-bidi: isolate; }
.soft, footer { color: var(--soft); }
footer { margin-top: 2rem; font-size: .85rem; }
.critical { --level: var(--critical); } .high { --level: var(--high); } .medium { --level: var(--medium); }
.low { --level: var(--low); } .noise { --level: var(--noise); }
.badge { display: inline-block; min-width: 4.2rem; padding: 0 .45rem; border-radius: .6rem; background: var(--level);
  color: #fff; font-size: .75rem; font-weight: 600; text-align: center; }
.columns { display: grid; gap: 0 1.5rem; grid-template-columns: minmax(0, 1fr) minmax(0, 1fr); align-items: start; }
.columns.files { grid-template-columns: minmax(0, 21rem) minmax(0, 1fr); }
@media (max-width: 56rem) { .columns, .columns.files { grid-template-columns: minmax(0, 1fr); } }
#summary { margin: 0; padding: 0; list-style: none; }
#summary li { display: grid; grid-template-columns: auto 1fr; gap: .6rem; align-items: baseline; padding: .3rem 0;
  border-top: 1px solid var(--rule); }
#treemap { position: relative; aspect-ratio: 5 / 3; }
#treemap a { position: absolute; overflow: hidden; border: 1px solid var(--paper); background: var(--level); color: #fff;
  font-size: 11px; line-height: 1.7; text-indent: 3px; white-space: nowrap; text-overflow: ellipsis; }
#treemap a:hover { filter: brightness(1.2); }
#treemap a.noise { opacity: .55; }
#treemap a.dim { opacity: .15; }
nav { position: sticky; top: 0; max-height: 100vh; overflow: auto; }
#filter { width: 100%; padding: .4rem .6rem; border: 1px solid var(--rule); border-radius: 6px; font: inherit; }
nav label { margin-right: .4rem; font-size: .85rem; white-space: nowrap; }
#tree { margin-top: .5rem; }
#tree details > :not(summary) { margin-left: .9rem; }
#tree a { display: block; color: inherit; }
#tree a::before { content: ""; display: inline-block; width: .6rem; height: .6rem; margin-right: .35rem;
  border-radius: 2px; background: var(--level); }
#tree small { color: var(--soft); }
summary { cursor: pointer; }
.finding { margin-bottom: .6rem; border: 1px solid var(--rule); border-left: 3px solid var(--level); border-radius: 6px; }
.finding > summary { padding: .4rem .7rem; background: var(--panel); }
.finding > :not(summary, table) { margin: .5rem .7rem; }
.finding:target { outline: 2px solid var(--link); }
.values code { padding: 0 .25rem; border-radius: 3px; background: var(--panel); }
table { width: 100%; border-collapse: collapse; }
td, th { padding: .1rem .6rem; text-align: left; vertical-align: top; }
.functions > tbody > tr:not(.changes) { border-top: 1px solid var(--rule); font-size: .85rem; }
.functions > tbody > tr > td:nth-child(2) { white-space: nowrap; }
.places { table-layout: fixed; } .places tr { border-top: 1px solid var(--rule); }
.places td:first-child { width: 6.5rem; font-size: .85rem; } .places td:nth-child(2) { width: 38%; }
.hunk { table-layout: fixed; border-top: 1px solid var(--rule); }
.hunk caption { padding: .1rem .6rem; background: var(--panel); color: var(--soft); text-align: left; }
.hunk td { padding: 0 .5rem; white-space: pre-wrap; }
.hunk td.number { width: 3.8rem; padding: 0 .3rem; color: var(--soft); text-align: right; user-select: none; }
.gain { background: var(--gain); } .loss { background: var(--loss); }
mark { color: inherit; background: var(--gain-mark); } .loss mark { background: var(--loss-mark); }
)css";

inline constexpr std::string_view page_script = R"js(
const all = (selector) => [...document.querySelectorAll(selector)];
const filter = document.getElementById("filter");

function applyFilter() {
  const text = filter.value.toLowerCase();
  const levels = all("nav input:checked").map((box) => box.value);
  const isWanted = (node) => levels.includes(node.dataset.level) && node.dataset.path.toLowerCase().includes(text);
  for (const node of all("#tree a, #findings .finding")) node.hidden = !isWanted(node);
  for (const tile of all("#treemap a")) tile.classList.toggle("dim", !isWanted(tile));
  for (const folder of all("#tree details")) {
    folder.hidden = !folder.querySelector("a:not([hidden])");
    if (text) folder.open = true;
  }
  document.getElementById("no-match").hidden = all("#tree a:not([hidden])").length > 0;
}

function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  target.hidden = false;
  target.open = true;
  target.scrollIntoView();
}

for (const input of all("nav input")) input.addEventListener("input", applyFilter);
addEventListener("hashchange", revealTarget);
revealTarget();
)js";

}  // namespace rea::cli::diff
