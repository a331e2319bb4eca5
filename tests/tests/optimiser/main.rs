//! The optimiser, the vectors and the threads leave every result as it is.

mod explain;
mod generator;
mod grammar;
mod operations;
mod random;
mod routines;
mod server;
