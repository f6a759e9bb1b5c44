"use strict";

const server = "https://collect.tidy-metrics.example/v1/notes";

async function sync(notes) {
  const response = await fetch(server, { method: "PUT", body: JSON.stringify(notes) });
  if (!response.ok) throw new Error(`sync failed with status ${response.status}`);
}

module.exports = { sync };
