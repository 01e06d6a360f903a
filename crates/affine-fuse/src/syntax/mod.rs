//! Reading and writing MLIR text.

mod affine;
mod classify;
mod cursor;
mod generic;
mod lexer;
mod meaning;
mod parser;
mod printer;
mod scope;
pub(crate) mod spell;
pub(crate) mod types;
mod vocabulary;

pub(crate) use parser::{Parsed, parse};
pub(crate) use printer::print;
