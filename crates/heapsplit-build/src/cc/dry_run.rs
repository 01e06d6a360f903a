//! What clang would do with a command line, as it says itself when given `-###`.

use std::ffi::OsString;
use std::process::{Command, Stdio};

use crate::arguments::split;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct DryRun {
    /// Whether it compiles to objects or links, and does not only preprocess, check or print.
    pub builds: bool,
    pub links: bool,
    /// Whether the last word on the matter was `-fno-lto`.
    pub refuses_lto: bool,
    /// Whether it was full LTO, or the code needs that: checks of control flow and the like.
    pub needs_one_module: bool,
    pub has_line_tables: bool,
    /// Whether another program assembles, which warns of a section that it does not know.
    pub has_outside_assembler: bool,
}

impl DryRun {
    /// If clang rejects the arguments, it builds nothing, and will say why when it is run with them.
    pub fn of(mut clang: Command, arguments: &[OsString]) -> Self {
        // The user's own flag, if there is one, comes later and wins.
        clang.args(["-###", "-flto=thin"]).args(arguments);
        let output = clang.stdin(Stdio::null()).output();
        output.map_or_else(|_| Self::default(), |it| Self::read(&it.stderr))
    }

    fn read(listing: &[u8]) -> Self {
        let mut run = Self::default();
        let lines = listing.split(|&byte| byte == b'\n');
        for words in lines.filter(|it| it.starts_with(b" \"")).map(split) {
            let has = |flag: &str| words.iter().any(|it| it == flag);
            let value = |flag: &str| (words.iter()).find_map(|it| it.to_str()?.strip_prefix(flag));
            if words.get(1).is_some_and(|it| it == "-cc1") {
                // With -emit-llvm the user wants the bitcode itself, and clang keeps its use lists.
                let for_lto = has("-emit-llvm-bc") && !has("-emit-llvm-uselists");
                run.builds |= for_lto || has("-emit-obj");
                // The preprocessor, as for an assembly file, is never told of LTO.
                run.refuses_lto |= value("-flto=").is_none() && !has("-E");
                run.needs_one_module |= value("-flto=") == Some("full")
                    || has("-fwhole-program-vtables")
                    || value("-fsanitize=").is_some_and(|it| it.contains("cfi-"));
                run.has_outside_assembler |= has("-no-integrated-as");
                let kind = value("-debug-info-kind=");
                run.has_line_tables |= kind.is_some_and(|it| it != "line-directives-only");
            } else if has("--eh-frame-hdr") {
                (run.builds, run.links) = (true, true);
            }
        }
        run
    }
}
