// The members of a loaded module's `futhark` that say which code runs each entry, and wait for the faster kind.
"use strict";

const { setTimeout: sleep } = require("node:timers/promises");

/** @import { Tiers } from "./native.js" */

const PAUSE_MILLISECONDS = 10;

/** @param {Tiers} native */
function tierMembers(native) {
  const tiers = () => Object.fromEntries(native.standings().map(([entry, name, reason]) => [entry, { name, reason }]));

  /** @param {unknown} [options] */
  async function waitForC(options = {}) {
    const { entries, timeout } = checked(options, Object.keys(tiers()));
    const start = performance.now();
    for (;;) {
      const progress = native.hasten(entries);
      if (progress !== "pending") return progress === "fastest";
      if (performance.now() - start >= timeout) return false;
      await sleep(PAUSE_MILLISECONDS);
    }
  }

  return { tiers, waitForC };
}

/**
 * The options of `waitForC`, with their defaults.
 * @param {unknown} options
 * @param {string[]} known
 */
function checked(options, known) {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new TypeError("`waitForC` takes an object of options, such as { entries: [name] }");
  }
  const { entries = known, timeout = Infinity, ...others } = /** @type {Record<string, unknown>} */ (options);
  const [other] = Object.keys(others);
  if (other !== undefined) throw new TypeError(`\`waitForC\` has no option \`${other}\`; it has entries and timeout`);
  if (!Array.isArray(entries) || entries.some((entry) => typeof entry !== "string")) {
    throw new TypeError("`entries` is an array of names");
  }
  const unknown = entries.find((entry) => !known.includes(entry));
  if (unknown !== undefined) throw new RangeError(`there is no entry "${unknown}"; the module has ${known.join(", ")}`);
  if (typeof timeout !== "number") throw new TypeError("`timeout` is a number of milliseconds");
  if (!(timeout >= 0)) throw new RangeError(`\`timeout\` can't be ${timeout}`);
  return { entries: /** @type {string[]} */ ([...entries]), timeout };
}

module.exports = { tierMembers };
