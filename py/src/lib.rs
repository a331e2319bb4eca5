//! Converts between Python values and the runtime's.
