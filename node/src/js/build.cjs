// Compiles the addon of the generated package in the current folder, and removes those of its earlier versions.
"use strict";

const fs = require("node:fs");
const { buildWithCargo, putInPlace, runScript } = require("./cargo.cjs");

runScript(() => {
  const { addon } = JSON.parse(fs.readFileSync("package.json", "utf8")).futhark;
  const built = buildWithCargo([], "the tarball that `bindgen-fut --build` makes");
  putInPlace(built("cdylib"), addon);
  for (const name of fs.readdirSync(".")) {
    if (name !== addon && /^bf_\w+_[0-9a-f]{8}\.node$/.test(name)) fs.rmSync(name);
  }
});
