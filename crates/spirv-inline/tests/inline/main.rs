//! Tests of the library and the command, judged by `spirv-val` and by running on lavapipe.

mod cases;
mod command;
mod control_flow;
mod damage;
mod debug_info;
mod generate;
mod limits;
mod random;
mod tools;
mod unknown;
mod values;
mod vulkan;
