// Has `package.json` name this kind of machine while it is packed: the tarball runs only there, the folder anywhere.
// Usage: node platform.cjs add|remove
"use strict";

const fs = require("node:fs");

/** npm tells the C libraries apart in the same way. */
function libcOfLinux() {
  const { header } = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (process.report.getReport());
  return header.glibcVersionRuntime ? "glibc" : "musl";
}

const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"));
for (const key of ["os", "cpu", "libc"]) delete manifest[key];
if (process.argv[2] === "add") {
  Object.assign(manifest, { os: [process.platform], cpu: [process.arch] });
  if (process.platform === "linux") manifest.libc = [libcOfLinux()];
}
fs.writeFileSync("package.json", `${JSON.stringify(manifest, null, 2)}\n`);
