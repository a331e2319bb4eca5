// The errors of a package.
"use strict";

class FutharkError extends Error {}
class ProgramError extends FutharkError {}
class ConsumedError extends FutharkError {}
class ContextError extends FutharkError {}

/** @param {Record<string, Function>} classes */
function nameErrors(classes) {
  for (const [name, { prototype }] of Object.entries(classes)) {
    Object.defineProperty(prototype, "name", { value: name, writable: true, configurable: true });
  }
}

const errorClasses = { FutharkError, ProgramError, ConsumedError, ContextError };
nameErrors(errorClasses);

const thrownClasses = { ...errorClasses, TypeError, RangeError };

/**
 * An error whose stack starts at the call into the addon.
 * @param {string} className
 * @param {string} message
 * @returns {Error}
 */
function makeError(className, message) {
  const error = new thrownClasses[/** @type {keyof typeof thrownClasses} */ (className)](message.trimEnd());
  Error.captureStackTrace(error, makeError);
  return error;
}

module.exports = { errorClasses, makeError, nameErrors };
