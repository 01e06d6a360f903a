//! The `cargo heapsplit` command.

fn main() -> std::process::ExitCode {
    heapsplit::cargo_main()
}
