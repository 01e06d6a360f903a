//! The library by itself, on made-up profiles and summaries.

mod choose;
mod stored;
mod summaries;
