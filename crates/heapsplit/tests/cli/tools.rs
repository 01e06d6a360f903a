//! Running heapsplit and LLVM's programs in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use heapsplit_profile::Profile;
use tempfile::TempDir;

/// Its name has a space and an accent, so every test covers such paths.
pub struct Folder(TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("heapsplit é ").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn profile(&self, name: &str) -> Profile {
        heapsplit_profile::read(&fs::read(self.path(name)).unwrap(), None).unwrap()
    }

    /// Another test's child could inherit a file that this process wrote, and keep it from running.
    pub fn install(&self, name: &str, program: &[u8]) {
        self.write("program.bin", program);
        self.run(&format!("install program.bin {name}"));
    }

    /// Runs a shell command, with the heapsplit under test and LLVM 22 on the path.
    pub fn attempt(&self, command: &str) -> Ran {
        let ours = Path::new(env!("CARGO_BIN_EXE_heapsplit"))
            .parent()
            .unwrap()
            .display();
        let path = format!(
            "{ours}:/usr/lib/llvm-22/bin:{}",
            std::env::var("PATH").unwrap()
        );
        // Under `nohup`, the signals that tests send would be ignored.
        let mut shell = Command::new("env");
        shell
            .args(["--default-signal", "bash", "-o", "pipefail", "-c", command])
            .current_dir(self.0.path())
            .env("HEAPSPLIT_CACHE", env!("CARGO_TARGET_TMPDIR"))
            .env("PATH", path);
        let output = shell.env("RUST_BACKTRACE", "0").output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran {
            code: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn run(&self, command: &str) -> Ran {
        let ran = self.attempt(command);
        assert_eq!(ran.code, Some(0), "{command}\n{}{}", ran.out, ran.err);
        ran
    }

    /// Runs a command that must exit with 1, and returns its message.
    #[track_caller]
    pub fn refused(&self, command: &str) -> String {
        let ran = self.attempt(command);
        assert_eq!(ran.code, Some(1), "{command}\n{}{}", ran.out, ran.err);
        ran.err
    }

    /// Clones `in.ll` to `out.ll`, has LLVM verify the result, and returns the summary.
    #[track_caller]
    pub fn clone_module(&self, options: &str) -> String {
        let summary = self
            .run(&format!("heapsplit clone in.ll -o out.ll {options}"))
            .err;
        // Broken debug info is only a warning to LLVM.
        assert_eq!(
            self.run("opt -passes=verify -disable-output out.ll").err,
            ""
        );
        summary
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
