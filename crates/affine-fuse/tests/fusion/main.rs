//! Tests of the library and the command. Those that run programs need MLIR 22's tools.

mod behaviour;
mod command;
mod cost;
mod damage;
mod effects;
mod generate;
mod graph;
mod programs;
mod random;
mod shapes;
mod tools;
mod unknown;
mod vectors;
mod workloads;

use affine_fuse::{Mode, Options};

fn every_setting() -> Vec<Options> {
    let modes = [Mode::Greedy, Mode::Producer, Mode::Sibling];
    modes
        .into_iter()
        .flat_map(|mode| [false, true].map(|maximal| Options::new().mode(mode).maximal(maximal)))
        .collect()
}

fn run(text: &str) -> String {
    tools::run_at(text, &["-O0"]).unwrap_or_else(|error| panic!("{error}"))
}
