//! The command line for clang.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::Toolchain;
use super::arguments::expand;

/// With one of these clang makes neither an object nor a program, so it is left alone.
const NO_OBJECT: &[&str] = &[
    "-E",
    "-S",
    "-M",
    "-MM",
    "-fsyntax-only",
    "-emit-llvm",
    "--analyze",
];
/// What autoconf, CMake and Meson put in the paths of their test programs.
const PROBE_FOLDERS: &[&str] = &[
    "CMakeScratch",
    "CMakeTmp",
    "CompilerIdC",
    "CompilerIdCXX",
    "meson-private",
];

/// Whether a build system is only trying the compiler out. Such runs need real object files to
/// look into, and must print nothing and leave no profile.
fn is_probe(arguments: &[OsString]) -> bool {
    let in_probe = |path: &Path| {
        path.iter()
            .any(|part| PROBE_FOLDERS.iter().any(|it| part == *it))
    };
    std::env::current_dir().is_ok_and(|it| in_probe(&it))
        || arguments
            .iter()
            .map(Path::new)
            .any(|it| in_probe(it) || it.file_stem() == Some("conftest".as_ref()))
}

impl Toolchain {
    /// clang with the user's `arguments`, set to write bitcode with line tables and to link by
    /// running `linker`. `include` is searched for headers last.
    pub fn compiler(
        &self,
        cxx: bool,
        arguments: &[OsString],
        linker: &Path,
        include: Option<&Path>,
    ) -> Command {
        let words = expand(arguments);
        let has = |flag: &str| words.iter().any(|it| it == flag);
        let mut added: Vec<OsString> = Vec::new();
        if let Some(include) = include {
            added.extend(["-idirafter".into(), include.into()]);
        }
        if !NO_OBJECT.iter().any(|flag| has(flag)) && !is_probe(&words) {
            let mut ld_path = OsString::from("--ld-path=");
            ld_path.push(linker);
            added.extend([
                "-fuse-ld=lld".into(),
                ld_path,
                "-fdebug-info-for-profiling".into(),
            ]);
            added.extend((!has("-fno-lto")).then(|| "-flto=full".into()));
            added.extend((!has_line_tables(&words)).then(|| "-gline-tables-only".into()));
        }
        // The last of two flags wins, but everything after `--` is a file.
        let (flags, files) =
            arguments.split_at(arguments.iter().take_while(|it| *it != "--").count());
        let mut command = Command::new(self.clang());
        command.args(cxx.then_some("--driver-mode=g++")).args(flags);
        if !added.is_empty() && !flags.is_empty() {
            command
                .arg("--start-no-unused-arguments")
                .args(added)
                .arg("--end-no-unused-arguments");
        }
        command.args(files);
        command
    }
}

fn has_line_tables(words: &[OsString]) -> bool {
    let mut levels = words
        .iter()
        .filter_map(|word| match word.to_str()?.strip_prefix("-g")? {
            "0" | "gdb0" | "line-directives-only" => Some(false),
            "" | "1" | "2" | "3" | "gdb" | "gdb1" | "gdb2" | "gdb3" | "lldb" | "mlt"
            | "line-tables-only" => Some(true),
            "dwarf" | "dwarf-2" | "dwarf-3" | "dwarf-4" | "dwarf-5" => Some(true),
            _ => None,
        });
    levels.next_back() == Some(true)
}
