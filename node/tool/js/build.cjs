// Compiles the tool's addon and command into `built`, beside its licences.
"use strict";

const { mkdirSync } = require("node:fs");
const { buildWithCargo, putInPlace, runScript } = require("../../src/js/cargo.cjs");

runScript(() => {
  const packages = ["--package", "bindgen-fut", "--package", "bindgen-fut-node-tool"];
  const built = buildWithCargo(["--locked", ...packages], "a tarball that `npm pack` has made of this folder");
  mkdirSync("built", { recursive: true });
  putInPlace(built("cdylib", "bindgen_fut_node_tool"), "built/addon.node");
  putInPlace(built("bin", "bindgen-fut"), "built/bindgen-fut");
  for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) putInPlace(`../${licence}`, `built/${licence}`);
});
