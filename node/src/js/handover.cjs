// Bounds the memory in Node-API's external buffers, which Node frees only between turns of the event loop.
"use strict";

const { setImmediate } = require("node:timers");

/** Once a turn has handed over this much, the rest of it gets copies, which V8 can free at any time. */
const BYTES_PER_TURN = 64 << 20;

let handedOver = 0;

/** @param {number} byteLength */
function mayHandOver(byteLength) {
  if (handedOver >= BYTES_PER_TURN) return false;
  if (handedOver === 0) setImmediate(startTurn).unref();
  handedOver += byteLength;
  return true;
}

function startTurn() {
  handedOver = 0;
}

module.exports = { mayHandOver };
