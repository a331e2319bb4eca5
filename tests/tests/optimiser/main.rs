//! The optimiser, the vectors and the threads leave every result as it is.

mod binary_routines;
mod campaign;
mod common;
mod derivatives;
mod distribution;
mod divergence;
mod examples;
mod explain;
mod generator;
mod graphs;
mod indices;
mod lanes;
mod loops;
mod model;
mod operations;
mod registers;
mod routines;
mod rows;
mod seeds;
mod server;
mod unchanged;
mod updates;
mod value;
