//! Measuring runs of a program, and of several builds of it in turns.

mod listening;
mod load;
mod meter;
mod pages;
mod rounds;
mod run;
mod sizes;
mod timeline;

pub use load::{Load, LoadError, TIME_TO_END};
pub use meter::Meter;
pub use rounds::{Contender, Measured, Rounds, RoundsError};
pub use run::{Outcome, Run};
pub use timeline::Timeline;
