//! From text to syntax trees.

pub mod ast;
mod lexer;
mod literal;
mod load;
mod parser;
mod token;

pub use load::load;
