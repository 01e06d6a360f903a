//! The driver's own options, which come before clang's.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;

use crate::splitting::SplitArgs;

#[derive(Parser)]
#[command(disable_version_flag = true, group = clap::ArgGroup::new("mode").required(true).multiple(true))]
pub(crate) struct Args {
    /// Build a program that writes heapsplit.profile when it ends
    #[arg(long, group = "mode", conflicts_with_all = ["profiles", "no_hints", "json", "report", "min_hinted", "min_matched"])]
    pub(super) record: bool,
    /// Split the heap by this profile, ours or LLVM's; a relative path is also sought in parent folders
    #[arg(long = "use", value_name = "PROFILE", group = "mode")]
    pub(super) profiles: Vec<PathBuf>,
    /// A profiled program or shared library, or a folder of them; a raw profile needs one. Repeat it for more
    #[arg(long = "binary", value_name = "FILE", requires = "profiles")]
    pub(super) binaries: Vec<PathBuf>,
    /// Build on the same allocator but unsplit, as the baseline for `heapsplit compare`; overrides --use
    #[arg(long, group = "mode", conflicts_with_all = ["json", "report", "min_hinted", "min_matched"])]
    pub(super) no_hints: bool,
    /// Print heapsplit.h, which is also on the include path of every compilation
    #[arg(long, group = "mode")]
    pub(super) print_header: bool,
    /// Keep the tcmalloc that the program links, and pass it hints through `operator new`
    #[arg(long)]
    pub(super) tcmalloc: bool,
    /// The arguments for clang
    #[arg(
        value_name = "COMPILER-ARGUMENTS",
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    pub(super) arguments: Vec<OsString>,
    #[command(flatten)]
    pub(super) split: SplitArgs,
}

impl Args {
    /// Recording always needs our own allocator.
    pub(super) fn keeps_tcmalloc(&self) -> bool {
        self.tcmalloc && !self.record
    }
}
