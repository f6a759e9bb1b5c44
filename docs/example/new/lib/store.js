"use strict";

const fs = require("fs");
const os = require("os");
const path = require("path");

const file = path.join(os.homedir(), ".tidy-notes.json");

function list() {
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : [];
}

function add(text) {
  fs.writeFileSync(file, JSON.stringify([...list(), { text, added: Date.now() }]));
}

module.exports = { add, list };
