//! The `heapsplit` command.

fn main() -> std::process::ExitCode {
    heapsplit::main()
}
