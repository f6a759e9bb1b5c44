#!/usr/bin/env node
"use strict";

const { add, list } = require("../lib/store");
const { sync } = require("../lib/sync");

const [command, ...words] = process.argv.slice(2);
if (command === "add") add(words.join(" "));
else if (command === "sync") sync(list());
else list().forEach((note) => console.log(note.text));
