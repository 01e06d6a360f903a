//! Writing the profile never holds a program up for long, and never changes its result.

use std::collections::BTreeMap;
use std::fs;

use heapsplit_codec::Reader;
use heapsplit_runtime::Runtime;

use crate::Program;

/// With an argument, it first lowers its limit on address space to below what it has.
fn program() -> Program {
    let source = "#include \"support.h\"\n\
        int main(int argc, char **argv) {\n\
          struct rlimit limit = {1 << 30, 1 << 30};\n\
          free(filled(1000, HEAPSPLIT_DEFAULT, *argv[0]));\n\
          puts(\"result\");\n\
          return argc > 1 ? setrlimit(RLIMIT_AS, &limit) : 0;\n\
        }";
    Program::build_on(Some(Runtime::Recorder), source, &[])
}

/// Runs a command in which the program must print its result, and returns the warnings.
fn warnings_of(program: &Program, command: &str) -> String {
    let (out, err) = program.shell(command);
    assert_eq!(out, "result\n", "{command}: {err}");
    err
}

fn assert_is_profile(program: &Program, name: &str) {
    let data = fs::read(program.0.path().join(name)).unwrap();
    let mut contexts = 0;
    Reader::new(&data)
        .unwrap()
        .for_each_context(|_, _| contexts += 1)
        .unwrap();
    assert!(contexts > 0, "{name}");
}

#[test]
fn locks_of_others_delay_it_only_for_a_while() {
    let program = program();
    assert_eq!(warnings_of(&program, "flock . ./main"), "");
    let err = warnings_of(
        &program,
        "flock heapsplit.profile ./main && mv heapsplit.profile.* beside",
    );
    assert!(err.contains("is locked by another process"), "{err}");
    assert_is_profile(&program, "beside");
}

#[test]
fn a_pipe_with_no_reader_is_given_up_and_a_signal_ends_the_wait() {
    let program = program();
    let err = warnings_of(&program, "mkfifo pipe; HEAPSPLIT_PROFILE=pipe ./main");
    assert!(err.contains("nothing reads from it"), "{err}");
    // The wait by itself would outlast the time until SIGKILL.
    let ended = "HEAPSPLIT_PROFILE=pipe timeout --preserve-status -k 5 1 ./main; echo $?";
    assert_eq!(program.shell(ended).0, "143\n");
}

#[test]
fn it_goes_down_a_pipe_by_any_name() {
    let program = program();
    warnings_of(
        &program,
        "exec 4>&1; HEAPSPLIT_PROFILE=/dev/stderr ./main 2>&1 >&4 | cat >first",
    );
    warnings_of(
        &program,
        "exec 5> >(cat >second); HEAPSPLIT_PROFILE=/dev/fd/5 ./main; exec 5>&-; wait $!",
    );
    assert_is_profile(&program, "first");
    assert_is_profile(&program, "second");
}

#[test]
fn limits_are_named_and_raise_no_signal() {
    let program = program();
    assert!(warnings_of(&program, "ulimit -f 0; ./main").contains("File too large"));
    // The warning cannot be written either.
    warnings_of(&program, "ulimit -f 0; ./main 2>log");
    warnings_of(
        &program,
        "exec 5> >(true); wait $!; HEAPSPLIT_PROFILE=no/such ./main 2>&5",
    );
    assert_eq!(warnings_of(&program, "./main lower"), "");
    assert_is_profile(&program, "heapsplit.profile");
    for limit in ["-d", "-v"] {
        let (_, err) = program.shell(&format!("ulimit -c 0; ulimit {limit} 4000000; ! ./main"));
        assert!(
            err.contains(&format!("needs `ulimit {limit} unlimited`")),
            "{err}"
        );
    }
}

#[test]
fn its_modules_use_only_those_in_the_groups_above_them() {
    let read = |name: &str| {
        fs::read_to_string(format!(
            "{}/native/recorder/{name}.rs",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
    };
    let root = read("lib");
    let mut ranks = BTreeMap::new();
    for (rank, group) in root.split("\n\n").enumerate() {
        let names = group
            .lines()
            .filter_map(|it| it.strip_prefix("mod ")?.strip_suffix(';'));
        ranks.extend(names.map(|it| (it, rank)));
    }
    assert!(ranks.len() > 15);
    for (module, rank) in ranks.iter().filter(|it| *it.0 != "common") {
        for import in read(module).split("use crate::").skip(1) {
            let import = import.split(';').next().unwrap();
            let path = import.split("::").next().unwrap();
            let mut used = path
                .split(|it: char| !it.is_alphabetic())
                .filter_map(|it| ranks.get(it));
            assert!(used.all(|it| it < rank), "{module} uses {import}");
        }
    }
}
