//! The runtime and the program keep out of each other's names.

use crate::Program;

#[test]
fn a_program_may_define_derived_functions_and_call_glibcs_own_names() {
    let program = Program::build(include_str!("derived.c"));
    assert_eq!(program.run("", &[]), ("ok\n".into(), String::new()));
}
