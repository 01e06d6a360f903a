//! The options that go to cargo.

use std::path::PathBuf;

use heapsplit_build::cargo::{Kind, Project, Selection, quoted};
use heapsplit_build::jobs::Slots;

#[derive(clap::Args)]
#[command(next_help_heading = "Cargo")]
pub(super) struct CargoArgs {
    /// The package to build
    #[arg(short, long, value_name = "NAME")]
    package: Option<String>,
    /// Look in every package; `build` then builds each binary that has a profile
    #[arg(long, alias = "all")]
    workspace: bool,
    /// Leave this package out of --workspace
    #[arg(long, value_name = "NAME", requires = "workspace")]
    exclude: Vec<String>,
    /// Build this binary [default: the one that `cargo run` would]
    #[arg(long, value_name = "NAME", group = "executable")]
    bin: Option<String>,
    /// Build this example
    #[arg(long, value_name = "NAME", group = "executable")]
    example: Option<String>,
    /// Build this integration test
    #[arg(long, value_name = "NAME", group = "executable")]
    test: Option<String>,
    /// Build this benchmark
    #[arg(long, value_name = "NAME", group = "executable")]
    bench: Option<String>,
    /// Build the library, as a cdylib
    #[arg(long, group = "executable")]
    pub lib: bool,
    /// Serve all of the process's malloc, for the shared libraries that heapsplit built
    #[arg(long)]
    pub plug_ins: bool,
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long, value_name = "LIST")]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Turn off the default features
    #[arg(long)]
    no_default_features: bool,
    /// Cargo's build profile [default: release]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Use the release profile, which is the default
    #[arg(short, long, conflicts_with = "profile")]
    release: bool,
    /// The target; only x86_64-unknown-linux-gnu is supported
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Write to DIR/heapsplit
    #[arg(long, value_name = "DIR")]
    target_dir: Option<PathBuf>,
    /// The Cargo.toml to use
    #[arg(long, value_name = "FILE")]
    manifest_path: Option<PathBuf>,
    /// Fail if Cargo.lock would change
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    frozen: bool,
    /// Override a value of cargo's configuration
    #[arg(long, value_name = "KEY=VALUE|PATH")]
    config: Vec<String>,
    /// An unstable flag for cargo
    #[arg(short = 'Z', value_name = "FLAG")]
    unstable: Vec<String>,
    /// Build even if a package asks for a newer Rust
    #[arg(long)]
    ignore_rust_version: bool,
    /// How many jobs run at once
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    jobs: Option<String>,
    /// Print no progress, only results and warnings
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Have cargo print its commands; twice for more
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    /// When cargo uses colours
    #[arg(long, value_name = "WHEN")]
    color: Option<String>,
    /// human, short, or cargo's formats of JSON, which then name our executable
    #[arg(long, value_name = "FORMAT")]
    message_format: Vec<String>,
}

impl CargoArgs {
    pub fn selection(&self) -> Selection {
        let mut selection = Selection::default();
        selection.manifest_path = self.manifest_path.clone();
        selection.package = self.package.clone();
        selection.executable = self.executable();
        selection.profile = self.profile.clone();
        selection.target =
            (self.target.clone()).or_else(|| std::env::var("CARGO_BUILD_TARGET").ok());
        selection.target_dir = self.target_dir.clone();
        selection.workspace = self.workspace;
        selection.excluded = self.exclude.clone();
        selection.common_options = self.settings();
        selection
            .common_options
            .extend(options("color", &self.color));
        selection.build_options = self.features();
        selection.build_options.extend(self.manner());
        selection
    }

    fn executable(&self) -> Option<(Kind, String)> {
        let choices = [
            (Kind::Bin, &self.bin),
            (Kind::Example, &self.example),
            (Kind::Test, &self.test),
            (Kind::Bench, &self.bench),
            (Kind::Library, &self.lib.then(String::new)),
        ];
        (choices.into_iter()).find_map(|(kind, name)| Some((kind, name.clone()?)))
    }

    /// How many jobs the user allows. As in cargo, a negative number leaves that many cores free.
    pub fn jobs(&self) -> Option<usize> {
        let given = self
            .jobs
            .clone()
            .or_else(|| std::env::var("CARGO_BUILD_JOBS").ok());
        let count: isize = given?.parse().ok()?;
        Some(
            count
                .try_into()
                .unwrap_or_else(|_| Slots::cores().saturating_add_signed(count)),
        )
    }

    /// Whether the user wants cargo's messages on standard output.
    pub fn wants_json(&self) -> bool {
        self.message_format.iter().any(|it| it.starts_with("json"))
    }

    fn features(&self) -> Vec<String> {
        let switches = switches([
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--ignore-rust-version", self.ignore_rust_version),
        ]);
        options("features", &self.features)
            .chain(switches)
            .collect()
    }

    fn settings(&self) -> Vec<String> {
        let switches = switches([
            ("--locked", self.locked),
            ("--offline", self.offline),
            ("--frozen", self.frozen),
        ]);
        let unstable = self.unstable.iter().map(|it| format!("-Z{it}"));
        (switches
            .chain(options("config", &self.config))
            .chain(unstable))
        .collect()
    }

    /// What changes how cargo works and reports, and not what it builds.
    fn manner(&self) -> Vec<String> {
        let formats = match self.message_format.last().map(String::as_str) {
            None | Some("human") => vec!["json-render-diagnostics".into()],
            Some("short") => vec!["json-render-diagnostics,json-diagnostic-short".into()],
            Some(_) => self.message_format.clone(),
        };
        let verbose = std::iter::repeat_n("--verbose".to_owned(), self.verbose.into());
        options("message-format", &formats)
            .chain(options("jobs", &self.jobs))
            .chain(switches([("--quiet", self.quiet)]))
            .chain(verbose)
            .collect()
    }
}

fn switches<const N: usize>(all: [(&'static str, bool); N]) -> impl Iterator<Item = String> {
    all.into_iter().filter(|it| it.1).map(|it| it.0.to_owned())
}

fn options<'a>(
    name: &'a str,
    values: impl IntoIterator<Item = &'a String>,
) -> impl Iterator<Item = String> {
    values.into_iter().map(move |it| format!("--{name}={it}"))
}

/// A command for the user to paste, which selects the same program and profiles.
pub(super) fn command_line(
    subcommand: &str,
    cargo: &CargoArgs,
    project: &Project,
    profiles: &[PathBuf],
) -> String {
    let text = |path: &PathBuf| path.display().to_string();
    let in_workspace = || {
        cargo
            .workspace
            .then(|| (project.kind(), project.name().to_owned()))
    };
    let (kind, name) = cargo.executable().or_else(in_workspace).unzip();
    let mut options = vec![
        ("manifest-path", cargo.manifest_path.as_ref().map(text)),
        ("target-dir", cargo.target_dir.as_ref().map(text)),
        ("package", cargo.package.clone()),
        (kind.unwrap_or_default().name(), name.filter(|_| !cargo.lib)),
        ("profile", cargo.profile.clone()),
    ];
    options.extend(profiles.iter().map(|it| ("use", Some(text(it)))));
    let words = (options.into_iter())
        .filter_map(|(option, value)| Some([format!("--{option}"), value?]))
        .flatten()
        .chain(switches([
            ("--lib", cargo.lib),
            ("--plug-ins", cargo.plug_ins),
            ("--workspace", cargo.workspace),
        ]))
        .chain(cargo.features())
        .chain(cargo.settings());
    words.fold(format!("cargo heapsplit {subcommand}"), |line, word| {
        format!("{line} {}", quoted(&word))
    })
}
