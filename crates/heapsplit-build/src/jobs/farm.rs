//! Sending a job through a launcher such as distcc, and doing one that was sent.
//!
//! The launcher runs `heapsplit job -c job.i -o job.o` wherever it likes, as it would a compiler.
//! The job's first line names the client's tools. The answer has a checksum that ties it to the job,
//! then a byte that says whether the rest is a result or a message.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use super::{Work, sealed, unsealed, variable};
use crate::error::at;
use crate::{Error, Llvm};

/// The number at the end counts changes to what a job or a result holds.
pub(super) const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/1");
const MAGIC: &str = "heapsplit.job";
const LAUNCHER: &str = "HEAPSPLIT_LAUNCHER";
/// A worker may die, and another then take the job.
const TRIES: usize = 3;
const RESULT: u8 = 0;
const MESSAGE: u8 = 1;

pub(super) struct Launcher {
    words: Vec<OsString>,
    first_line: String,
}

/// Its version and its file's name, which tells a vendor's build from another's.
fn described(llvm: &Llvm) -> [String; 2] {
    let path = fs::canonicalize(llvm.path()).unwrap_or_else(|_| llvm.path().into());
    let name = path.file_name().unwrap_or_default().display().to_string();
    [llvm.full_version().map(|it| it.to_string()).join("."), name]
}

impl Launcher {
    pub fn from_environment(llvm: &Llvm) -> Option<Self> {
        let given = variable(LAUNCHER)?;
        let words = match Path::new(&given).is_file() {
            true => vec![given],
            false => crate::arguments::split(given.as_encoded_bytes()),
        };
        let [version, library] = described(llvm);
        (!words.is_empty()).then(|| Self {
            words,
            first_line: format!("{MAGIC} {VERSION} {version} {library}\n"),
        })
    }

    pub fn run(&self, job: &[u8]) -> Result<Vec<u8>, Error> {
        let folder = TempDir::with_prefix("heapsplit-").map_err(at(&env::temp_dir()))?;
        let [input, output] = ["job.i", "job.o"].map(|it| folder.path().join(it));
        let job = [self.first_line.as_bytes(), job].concat();
        fs::write(&input, &job).map_err(at(&input))?;
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).arg(worker());
        command
            .arg("job")
            .arg("-c")
            .arg(&input)
            .arg("-o")
            .arg(&output);
        let (name, mut complaint) = (self.words[0].display(), String::new());
        for _ in 0..TRIES {
            let ran = (command.stdin(Stdio::null()).output())
                .map_err(|error| Error::Job(format!("cannot run {LAUNCHER}, {name}: {error}")))?;
            let answer = fs::read(&output).ok().filter(|_| ran.status.success());
            let answer = answer.and_then(|it| unsealed(blake3::hash(&job), it));
            match answer.as_deref() {
                Some([RESULT, result @ ..]) => return Ok(result.to_vec()),
                Some([_, text @ ..]) => {
                    return Err(Error::Job(String::from_utf8_lossy(text).into()));
                }
                _ => {
                    complaint =
                        format!("({})\n{}", ran.status, String::from_utf8_lossy(&ran.stderr))
                }
            }
        }
        let complaint = complaint.trim_end();
        Err(Error::Job(format!(
            "{name} brought back no whole result in {TRIES} tries {complaint}"
        )))
    }
}

/// A worker goes by the last part of this path, and a launcher that gives up runs the job here.
fn worker() -> PathBuf {
    let beside = env::current_exe().map(|it| it.with_file_name("heapsplit"));
    (beside.ok().filter(|it| it.is_file())).unwrap_or_else(|| "heapsplit".into())
}

/// Does the job in `input`. A refusal is an answer too: after a failure, a launcher would quietly
/// run the job somewhere else.
pub fn serve(input: &Path, output: &Path, work: Work) -> Result<(), Error> {
    let job = fs::read(input).map_err(at(input))?;
    let (first_line, rest) = job.split_at(memchr::memchr(b'\n', &job).map_or(0, |at| at + 1));
    let first_line = String::from_utf8_lossy(first_line);
    let words: Vec<_> = first_line.trim_end().splitn(4, ' ').collect();
    let [MAGIC, version, ref llvm @ ..] = words[..] else {
        let input = input.display();
        return Err(Error::Project(format!(
            "{input} is not a job; a build makes these for {LAUNCHER}"
        )));
    };
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let answer = match own_llvm(version, llvm).and_then(|llvm| work(&llvm, rest)) {
        Ok(result) => [&[RESULT], &result[..]].concat(),
        Err(message) => [
            &[MESSAGE],
            format!("the worker {}: {message}", host.trim()).as_bytes(),
        ]
        .concat(),
    };
    fs::write(output, sealed(blake3::hash(&job), &answer)).map_err(at(output))
}

/// The worker's LLVM, if that and its heapsplit are the client's. Any other could give other code.
fn own_llvm(version: &str, llvm: &[&str]) -> Result<Llvm, String> {
    let (VERSION, &[wanted, file_name]) = (version, llvm) else {
        return Err(format!(
            "it has heapsplit {VERSION}, and the client {version}; install the same on both"
        ));
    };
    let llvm = Llvm::like(file_name).map_err(|error| error.to_string())?;
    match described(&llvm) {
        found if found == [wanted, file_name] => Ok(llvm),
        [found, name] => Err(format!(
            "it has LLVM {found} ({name}), and the client {wanted} ({file_name}); install that there, or set HEAPSPLIT_LIBLLVM to it"
        )),
    }
}
