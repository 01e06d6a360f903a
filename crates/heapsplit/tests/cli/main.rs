//! Tests of the commands, run as a user would.

mod bad_input;
mod bitcode;
mod cargo;
mod cargo_workspace;
mod cc;
mod cc_corners;
mod cc_driver;
mod cc_recorder;
mod compare;
mod copies;
mod differential;
mod dumps;
mod end_to_end;
mod falls;
mod libraries;
mod matching;
mod outcome;
mod profiles;
mod readme;
mod reports;
mod sampling;
mod shapes;
mod sketch;
mod stale;
mod steps;
mod tools;
