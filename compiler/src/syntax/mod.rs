//! From text to syntax trees.

pub mod ast;
mod lexer;
mod literal;
mod load;
mod parser;
mod reach;
mod token;

pub use load::load;
pub use reach::unreached;
