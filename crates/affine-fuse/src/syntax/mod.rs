//! Reading and writing MLIR text.

mod affine;
mod cursor;
mod lexer;
mod meaning;
mod parser;
mod printer;
mod scope;
pub(crate) mod spell;
mod types;
mod vocabulary;

pub(crate) use parser::{Parsed, parse};
pub(crate) use printer::print;
