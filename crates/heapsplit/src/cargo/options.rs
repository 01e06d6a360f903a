//! The options that go to cargo.

use std::path::{Path, PathBuf};

use heapsplit_build::cargo::{Kind, Selection};

#[derive(clap::Args)]
#[command(next_help_heading = "Cargo")]
pub(super) struct CargoArgs {
    /// The package to build
    #[arg(short, long, value_name = "NAME")]
    package: Option<String>,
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
        selection.options = self.passed_on();
        selection
    }

    fn executable(&self) -> Option<(Kind, String)> {
        let choices = [
            (Kind::Bin, &self.bin),
            (Kind::Example, &self.example),
            (Kind::Test, &self.test),
            (Kind::Bench, &self.bench),
        ];
        (choices.into_iter()).find_map(|(kind, name)| Some((kind, name.clone()?)))
    }

    fn passed_on(&self) -> Vec<String> {
        let switches = [
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--locked", self.locked),
            ("--offline", self.offline),
        ];
        let switches = switches.iter().filter(|it| it.1).map(|it| it.0.to_owned());
        let features = self.features.iter().map(|it| format!("--features={it}"));
        features.chain(switches).collect()
    }
}

/// A command for the user to paste, which selects the same program and profiles.
pub(super) fn command_line(subcommand: &str, cargo: &CargoArgs, profiles: &[PathBuf]) -> String {
    let text = |path: &PathBuf| path.display().to_string();
    let (kind, name) = cargo.executable().unzip();
    let mut options = vec![
        ("manifest-path", cargo.manifest_path.as_ref().map(text)),
        ("target-dir", cargo.target_dir.as_ref().map(text)),
        ("package", cargo.package.clone()),
        (kind.unwrap_or_default().name(), name),
        ("profile", cargo.profile.clone()),
    ];
    if profiles != [Path::new(super::PROFILE)] {
        options.extend(profiles.iter().map(|it| ("use", Some(text(it)))));
    }
    let words = (options.into_iter())
        .filter_map(|(option, value)| Some([format!("--{option}"), value?]))
        .flatten()
        .chain(cargo.passed_on());
    words.fold(format!("cargo heapsplit {subcommand}"), |line, word| {
        format!("{line} {}", quoted(&word))
    })
}

/// `word` as a shell would need it.
pub(super) fn quoted(word: &str) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || "-_./=,@+:".contains(it);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
