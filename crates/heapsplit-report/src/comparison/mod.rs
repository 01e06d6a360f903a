//! Several builds of one program side by side: their figures, a plot, and which to ship.

mod figures;
mod plot;
mod stored;
mod table;
#[cfg(test)]
mod tests;
mod verdict;

pub use figures::{Build, FEWEST_SAMPLES, median};
pub use stored::{Comparison, Output, Windows};
pub use table::render;
