//! Builds whose jobs go through a real distccd on loopback.

use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use tempfile::TempDir;

use crate::cc_jobs::link;
use crate::cc_modules::{assert_split, recorded};
use crate::tools::{Folder, assert_has};

/// A distccd with a folder of its own. Its `heapsplit` is a script that runs `prelude` first.
struct Worker {
    server: Child,
    folder: TempDir,
    port: u16,
}

impl Worker {
    fn start(prelude: &str) -> Self {
        // Run by root, distccd becomes nobody, who may not be able to reach the build's folder.
        let folder = TempDir::with_prefix("heapsplit-worker-").unwrap();
        let home = folder.path().display().to_string();
        let script = format!("#!/bin/sh\ncd {home}; echo >>jobs\n{prelude}\nexec ./real \"$@\"\n");
        fs::write(folder.path().join("script"), script).unwrap();
        fs::write(
            folder.path().join("commands"),
            format!("{home}/heapsplit\n"),
        )
        .unwrap();
        let setup = "chmod 777 . && install script heapsplit && install \"$0\" real";
        let mut shell = Command::new("sh");
        shell
            .args(["-c", setup, env!("CARGO_BIN_EXE_heapsplit")])
            .current_dir(&folder);
        assert!(shell.status().unwrap().success());

        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
        let port = free.unwrap().port();
        let options = format!(
            "--daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --port {port} --user nobody --log-file {home}/log"
        );
        let mut server = Command::new("distccd");
        server.args(options.split(' ')).process_group(0);
        server
            .env("DISTCC_CMDLIST", format!("{home}/commands"))
            .env("TMPDIR", &home);
        let mut worker = Self {
            server: server.spawn().unwrap(),
            folder,
            port,
        };
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            assert!(
                worker.server.try_wait().unwrap().is_none(),
                "distccd did not start"
            );
            sleep(Duration::from_millis(20));
        }
        worker
    }

    fn jobs(&self) -> u64 {
        fs::metadata(self.folder.path().join("jobs")).map_or(0, |it| it.len())
    }

    /// The command that links through this worker, and never on the client.
    fn link(&self, output: &str) -> String {
        let distcc = format!(
            "DISTCC_HOSTS=127.0.0.1:{} DISTCC_DIR=. DISTCC_FALLBACK=0 DISTCC_BACKOFF_PERIOD=0 DISTCC_SKIP_LOCAL_RETRY=1",
            self.port
        );
        link(&format!("{distcc} HEAPSPLIT_LAUNCHER=distcc"), output)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let group = format!("-{}", self.server.id());
        _ = Command::new("bash")
            .args(["-c", "kill -KILL -- $0", &group])
            .status();
        _ = self.server.wait();
    }
}

fn built_here() -> Folder {
    let folder = recorded("", "-O2");
    folder.run(&link("HEAPSPLIT_CACHE_SIZE=0", "here"));
    folder
}

#[test]
fn a_worker_does_every_job_and_makes_the_same_program() {
    let (folder, worker) = (built_here(), Worker::start(""));
    folder.run(&format!("{} && cmp here there", worker.link("there")));
    assert_eq!(worker.jobs(), 12);
    assert_split(&folder, "there");
    folder.run(&worker.link("there"));
    assert_eq!(worker.jobs(), 12, "the results are cached on the client");
}

#[test]
fn a_worker_with_other_tools_is_refused_by_name() {
    let folder = recorded("", "-O2");
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let version = env!("CARGO_PKG_VERSION");
    for (prelude, complaint) in [
        (
            "export HEAPSPLIT_LIBLLVM=libLLVM.so.19.1".into(),
            "it has LLVM 19.",
        ),
        (
            format!(
                "sed 's|{version}/|{}/|g' real >other$$; chmod +x other$$; exec ./other$$ \"$@\"",
                version.replace('.', "_")
            ),
            "it has heapsplit ",
        ),
    ] {
        let refused = folder.refused(&Worker::start(&prelude).link("there"));
        assert_has(
            &refused,
            &format!("the worker {}: {complaint}", host.trim()),
        );
    }
    assert!(!folder.path("there").exists() && !folder.path("cache").exists());
}

#[test]
fn a_worker_that_dies_costs_a_try_and_never_harms_the_cache() {
    let folder = built_here();
    let cut_short = "./real \"$@\"; for last; do :; done; truncate -s -1 \"$last\"; exit";
    for fault in ["kill -KILL $$", cut_short] {
        let refused = folder.refused(&Worker::start(fault).link("there"));
        assert_has(&refused, "distcc brought back no whole result in 3 tries");
        assert!(!folder.path("cache").exists());

        let worker = Worker::start(&format!("if mkdir once; then {fault}; fi"));
        folder.run(&format!(
            "{} && cmp here there && rm -r cache",
            worker.link("there")
        ));
        assert_eq!(worker.jobs(), 13);
    }
}
