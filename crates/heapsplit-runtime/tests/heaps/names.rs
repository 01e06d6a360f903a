//! The runtime and the program keep out of each other's names.

use heapsplit_heaps::Heap;
use heapsplit_runtime::HEADER;

use crate::{BOTH, Program};

/// ISO C reserves these, and a program defines the last two only to watch their callers.
const LIBRARY_NAMES: &str = "abort clock fputc fputs fwrite getenv memcmp memcpy memmove memset signal \
    stderr stdout strerrordesc_np strlen dl_iterate_phdr gnu_get_libc_version";

#[test]
fn a_program_may_define_derived_functions_and_call_glibcs_own_names() {
    for runtime in BOTH {
        Program::build_on(Some(runtime), include_str!("derived.c"), &[]).pass(&[""], &[]);
    }
}

#[test]
fn the_runtimes_use_no_name_that_a_program_may_have_for_its_own_ends() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\n\
        int open, close, mmap, syscall, madvise, getpid, environ, clock_gettime, sigaction;\n\
        int main(void) { free(malloc(1 << 30)); puts(\"ok\"); }";
    for runtime in BOTH {
        let program = Program::build_on(Some(runtime), source, &["-std=c11"]);
        program.pass(&[""], &[]);
        for name in program.shell("nm -u -j runtime.o").0.lines() {
            let is_reserved = ["_", "pthread_", "heapsplit_"]
                .iter()
                .any(|it| name.starts_with(it));
            assert!(
                is_reserved || LIBRARY_NAMES.split(' ').any(|it| it == name),
                "{name}"
            );
        }
    }
}

#[test]
fn the_header_numbers_the_heaps_as_the_runtime_does() {
    let lines = HEADER
        .lines()
        .filter_map(|it| it.strip_prefix("  HEAPSPLIT_"));
    let numbered: Vec<_> = lines
        .map(|it| it.split([' ', ',']).take(3).collect::<String>())
        .collect();
    let spelled = |(number, &heap): (usize, &Heap)| {
        assert_eq!(heap as usize, number);
        format!(
            "{}={number}",
            heap.name()
                .replace("not-cold", "default")
                .replace('-', "_")
                .to_uppercase()
        )
    };
    assert_eq!(
        numbered,
        Vec::from_iter(Heap::ALL.iter().enumerate().map(spelled))
    );
}
