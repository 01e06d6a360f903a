//! How many jobs run at once: as many as the jobserver allows, or else `-j`, or else the cores.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::variable;
use crate::Error;

const JOBS: &str = "HEAPSPLIT_JOBS";
/// More threads than this help no farm.
const MOST: usize = 512;
/// LLVM recurses deeply, and expects at least a main thread's stack.
const STACK_SIZE: usize = 64 << 20;
/// A thread that waited inside the jobserver could not learn that the work had run out.
const RETRY: Duration = Duration::from_millis(20);

/// The right to run jobs. One is always ours, as for any child of make.
pub struct Slots {
    jobserver: Option<jobserver::Client>,
    limit: usize,
}

impl Slots {
    /// `asked` is what the user gave on the command line. Call this before any file is opened, or
    /// one could be mistaken for the jobserver's pipe.
    #[expect(unsafe_code, reason = "the jobserver's descriptors are inherited")]
    pub fn from_environment(asked: Option<usize>) -> Result<Self, Error> {
        // SAFETY: nothing else in this process owns the descriptors, and they are checked to be pipes.
        let jobserver = unsafe { jobserver::Client::from_env_ext(true) }.client.ok();
        let chosen = variable(JOBS).map(|text| {
            let count = text.to_str().and_then(|it| it.parse().ok());
            count.filter(|&it| it > 0).ok_or_else(|| {
                Error::Project(format!(
                    "{JOBS} is `{}`; give a number from 1 up",
                    text.display()
                ))
            })
        });
        // Before 4.4, make shows its jobserver only to commands that it takes for make.
        let flags = std::env::var("MAKEFLAGS").unwrap_or_default();
        let of_make = flags
            .split(' ')
            .find_map(|it| it.strip_prefix("-j")?.parse().ok());
        let limit = asked.or(chosen.transpose()?).or(of_make);
        Ok(Self {
            jobserver,
            limit: limit.unwrap_or_else(Self::cores).clamp(1, MOST),
        })
    }

    /// How many cores this process may use.
    pub fn cores() -> usize {
        thread::available_parallelism().map_or(1, usize::from)
    }

    /// Runs `job` for each number in `order`, starting them in that order, and returns the results
    /// by number. After a failure no more are started.
    pub fn each<T: Send, E: Send>(
        &self,
        order: &[usize],
        job: impl Fn(usize) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = |needs_token: bool| {
            while next.load(Ordering::Relaxed) < order.len() {
                let jobserver = self.jobserver.as_ref().filter(|_| needs_token);
                let token = jobserver.map(jobserver::Client::try_acquire);
                match token {
                    Some(Err(_)) => return,
                    Some(Ok(None)) => thread::sleep(RETRY),
                    _ => {
                        let Some(&number) = order.get(next.fetch_add(1, Ordering::Relaxed)) else {
                            return;
                        };
                        let result = job(number);
                        if result.is_err() {
                            next.store(order.len(), Ordering::Relaxed);
                        }
                        results
                            .lock()
                            .expect("no job panics")
                            .push((number, result));
                    }
                }
            }
        };
        thread::scope(|scope| {
            for index in 0..self.limit.min(order.len()) {
                let builder = thread::Builder::new().stack_size(STACK_SIZE);
                if builder
                    .spawn_scoped(scope, move || work(index > 0))
                    .is_err()
                {
                    return work(index > 0);
                }
            }
        });
        let mut results = results.into_inner().expect("no job panics");
        results.sort_by_key(|it| it.0);
        results.into_iter().map(|it| it.1).collect()
    }

    /// Runs a tool that has threads of its own, and tells it how many it may use.
    pub(crate) fn lend<T>(&self, tool: impl FnOnce(usize) -> T) -> T {
        let most = self.limit.min(Self::cores());
        let Some(jobserver) = &self.jobserver else {
            return tool(most);
        };
        let tokens: Vec<_> = (1..most)
            .map_while(|_| jobserver.try_acquire().ok()?)
            .collect();
        tool(1 + tokens.len())
    }
}
