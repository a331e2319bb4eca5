// Lists the files that are nearly the same, most alike first.
import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { Context } from "minhash";

/** With this many hashes, a similarity is usually right to within three points. */
const SIGNATURE_SIZE = 256;

/** A file's bytes with each run of white space as one space, so that line ends and indentation make no difference. */
async function readWords(path: string): Promise<Uint8Array> {
  const bytes = await readFile(path, "latin1").catch((error) => {
    throw new Error(`${path}: ${error.message}`);
  });
  return Buffer.from(bytes.replace(/[ \t\r\n]+/g, " "), "latin1");
}

async function report(paths: string[], least: number): Promise<string[]> {
  // `using` closes the context, or frees a result, as soon as its block ends, even by an exception.
  using context = new Context();

  const signatures: Uint32Array[] = [];
  for (const path of paths) {
    // The entries under `promises` run on another thread, so the event loop stays free.
    const signature = await context.promises.signature(SIGNATURE_SIZE, await readWords(path));
    signatures.push(signature.intoTypedArray());
  }

  // An array of typed arrays goes in as a matrix. An array of records comes back as a handle.
  using pairs = await context.promises.similarPairs(signatures, least);
  return pairs
    .toArray()
    .sort((a, b) => b.similarity - a.similarity)
    .map(({ first, second, similarity }) => `${Math.round(100 * similarity)}%\t${paths[first]}\t${paths[second]}`);
}

try {
  const { values, positionals } = parseArgs({
    options: { least: { type: "string", default: "50" } },
    allowPositionals: true,
  });
  const percent = Number(values.least);
  if (positionals.length < 2 || !(percent >= 0 && percent <= 100)) {
    throw new Error("usage: node dist/main.js [--least PERCENT] FILE FILE...");
  }
  for (const line of await report(positionals, percent / 100)) console.log(line);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
