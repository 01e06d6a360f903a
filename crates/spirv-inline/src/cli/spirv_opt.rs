//! `spirv-opt`'s spellings for what this command does, so that a build script can swap the two.

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirv_inline::{Options, Output};

/// Each environment, and the minor number of the newest SPIR-V that it takes.
const ENVIRONMENTS: [(&str, u8); 26] = [
    ("vulkan1.0", 0),
    ("vulkan1.1", 3),
    ("vulkan1.1spv1.4", 4),
    ("vulkan1.2", 5),
    ("vulkan1.3", 6),
    ("vulkan1.4", 6),
    ("spv1.0", 0),
    ("spv1.1", 1),
    ("spv1.2", 2),
    ("spv1.3", 3),
    ("spv1.4", 4),
    ("spv1.5", 5),
    ("spv1.6", 6),
    ("opencl1.2", 0),
    ("opencl1.2embedded", 0),
    ("opencl2.0", 0),
    ("opencl2.0embedded", 0),
    ("opencl2.1", 0),
    ("opencl2.1embedded", 0),
    ("opencl2.2", 2),
    ("opencl2.2embedded", 2),
    ("opengl4.0", 0),
    ("opengl4.1", 0),
    ("opengl4.2", 0),
    ("opengl4.3", 0),
    ("opengl4.5", 0),
];

#[derive(clap::Args)]
#[command(next_help_heading = "As in spirv-opt")]
pub(crate) struct Spellings {
    /// Inline every call, and keep unused functions unless told to eliminate them
    #[arg(long)]
    inline_entry_points_exhaustive: bool,

    /// The same, for calls that pass or return an opaque type
    #[arg(long)]
    inline_entry_points_opaque: bool,

    /// Remove unused functions, even if there is nothing to inline
    #[arg(long, conflicts_with = "keep_dead_functions")]
    eliminate_dead_functions: bool,

    /// Refuse a module whose version is too new for this environment
    #[arg(long, value_name = "ENV", value_parser = environment())]
    target_env: Option<(&'static str, u8)>,

    /// Always done where inlining needs it
    #[arg(long, visible_alias = "wrap-opkill")]
    merge_return: bool,

    /// Always so: these are never changed
    #[arg(long, visible_aliases = ["preserve-interface", "preserve-spec-constants"])]
    preserve_bindings: bool,

    /// Always so. The options that relax validation are accepted too
    #[arg(long, aliases = [
        "before-hlsl-legalization", "relax-block-layout", "relax-logical-pointer",
        "relax-struct-store", "scalar-block-layout", "skip-block-layout",
        "uniform-buffer-standard-layout", "workgroup-scalar-block-layout",
    ])]
    skip_validation: bool,
}

fn environment() -> impl TypedValueParser<Value = (&'static str, u8)> {
    PossibleValuesParser::new(ENVIRONMENTS.map(|(name, _)| name)).try_map(|given| {
        let found = ENVIRONMENTS.into_iter().find(|(name, _)| *name == given);
        found.ok_or("unknown environment")
    })
}

impl Spellings {
    pub fn apply(&self, mut options: Options) -> Options {
        if self.inline_entry_points_opaque && !self.inline_entry_points_exhaustive {
            options = options.opaque_only(true);
        }
        if self.eliminate_dead_functions {
            options.always_remove_dead_functions(true)
        } else if self.inline_entry_points_opaque || self.inline_entry_points_exhaustive {
            options.keep_dead_functions(true)
        } else {
            options
        }
    }

    pub fn check_version(&self, output: &Output) -> Result<()> {
        let (major, minor) = output.version();
        if let Some((name, newest)) = self.target_env {
            ensure!(
                minor <= newest,
                "it is SPIR-V {major}.{minor}, but {name} takes at most 1.{newest}; \
                 build it for {name}, or change --target-env"
            );
        }
        Ok(())
    }
}
