//! Tests of the public API.

mod checker;
mod editing;
mod planning;
mod properties;
mod random;
mod sketch;
mod whole_plan;
