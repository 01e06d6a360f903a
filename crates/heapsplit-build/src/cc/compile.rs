//! The command line for clang.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::Toolchain;
use super::dry_run::DryRun;
use crate::arguments::{are_all_lasting, expand};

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
    /// clang with the user's `arguments`, set to write bitcode with line tables, and to link by
    /// running `linker`. With none, it links as usual. `include` is searched for headers last.
    pub fn compiler(
        &self,
        cxx: bool,
        arguments: &[OsString],
        linker: Option<&Path>,
        include: Option<&Path>,
    ) -> Command {
        let clang = || {
            let mut command = Command::new(self.clang());
            command.args(cxx.then_some("--driver-mode=g++"));
            command
        };
        let words = expand(arguments);
        // The last of two flags wins, but everything after `--` is a file.
        let dashes = words.iter().position(|it| it == "--");
        let (flags, files) = match dashes {
            // Response files stay where they can, since the words may be too many for a command.
            None if are_all_lasting(arguments) => (arguments, &[][..]),
            _ => words.split_at(dashes.unwrap_or(words.len())),
        };
        let mut added: Vec<OsString> = Vec::new();
        if let Some(include) = include {
            added.extend(["-idirafter".into(), include.into()]);
        }
        if !is_probe(&words) {
            let run = DryRun::of(clang(), &[flags, files].concat());
            added.extend(flags_for(&run, &words, linker));
        }
        let mut command = clang();
        command.args(flags);
        if !added.is_empty() && !words.is_empty() {
            command
                .arg("--start-no-unused-arguments")
                .args(added)
                .arg("--end-no-unused-arguments");
        }
        command.args(files);
        command
    }
}

fn flags_for(run: &DryRun, words: &[OsString], linker: Option<&Path>) -> Vec<OsString> {
    let must_be_bare = run.links || run.has_outside_assembler;
    if !run.builds || (linker.is_none() && must_be_bare) {
        return Vec::new();
    }
    let is_thin = !run.refuses_lto && !run.needs_one_module;
    // A project that asks for ThinLTO has tools that read bare bitcode, which is quicker to make.
    let chooses = linker.is_some() && is_thin && words.iter().any(|it| it == "-flto=thin");
    // The project may link this with code for full LTO, which machine code would not have hindered.
    // lld accepts that only if both claim to be split, and with no types there is nothing to split.
    let is_unasked =
        is_thin && !(words.iter()).any(|it| it.as_encoded_bytes().starts_with(b"-flto"));
    let flags = [
        ("-fuse-ld=lld", linker.is_some()),
        ("-fdebug-info-for-profiling", true),
        ("-gline-tables-only", !run.has_line_tables),
        ("-flto=thin", is_thin),
        ("-fsplit-lto-unit", is_unasked),
        ("-Xclang=-fno-lto-unit", is_unasked),
        ("-flto=full", !run.refuses_lto && !is_thin),
        // An object with machine code beside its bitcode suits any `ar`, `nm` and `ranlib`, while
        // bare bitcode needs ones as new as clang, which build systems do not always find.
        (
            "-ffat-lto-objects",
            !run.refuses_lto && !must_be_bare && !chooses,
        ),
        ("-fno-fat-lto-objects", must_be_bare),
    ];
    let flags = flags.iter().filter(|it| it.1).map(|it| it.0.into());
    let ld_path = linker.map(|it| {
        ["--ld-path=".as_ref(), it.as_os_str()]
            .into_iter()
            .collect()
    });
    flags.chain(ld_path).collect()
}
