//! Converts between Node values and the runtime's.
