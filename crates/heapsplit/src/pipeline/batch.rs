//! Running one job for each of many modules: first the cache is asked, and then the rest are done.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use heapsplit_build::jobs::Runner;

use super::job::{Job, encoded};
use crate::messages::{Bar, tell};

/// A job that lacks only its module, which may be costly to get.
pub(super) struct Order<'a> {
    pub label: &'a str,
    /// The largest start first, so that none is left to run alone at the end.
    pub size: usize,
    /// Describes the module in full.
    pub identity: Vec<u8>,
    pub job: Job,
}

/// One step of a build. Its modules are known by their orders' positions.
pub(super) struct Batch<'a> {
    /// These two tell the user what is going on, unless the cache has everything.
    pub verb: &'a str,
    pub what: &'a str,
    pub orders: Vec<Order<'a>>,
    /// Is told which modules will be asked for.
    pub ready: &'a dyn Fn(&[usize]) -> Result<()>,
    pub module: &'a (dyn Fn(usize) -> Result<Vec<u8>> + Sync),
}

/// Returns what `keep` makes of each result.
pub(super) fn run<T: Send>(
    runner: &Runner,
    Batch {
        verb,
        what,
        orders,
        ready,
        module,
    }: Batch<'_>,
    keep: impl Fn(Vec<u8>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let slots = runner.slots();
    let mut found = slots.each(&Vec::from_iter(0..orders.len()), |position| {
        let order = &orders[position];
        let key = runner.key(&[&order.identity, &encoded(&order.job)]);
        let kept = runner.cached(key).map(&keep).transpose();
        kept.map(|kept| (key, kept))
    })?;
    let missing: Vec<_> = (0..orders.len())
        .filter(|&it| found[it].1.is_none())
        .collect();
    if !missing.is_empty() {
        let bar = Bar::new(verb, what, missing.len(), orders.len());
        ready(&missing)?;
        let keys: Vec<_> = found.iter().map(|it| it.0).collect();
        let mut by_size = missing.clone();
        by_size.sort_by_key(|&it| Reverse(orders[it].size));
        let made = slots.each(&by_size, |position| {
            let order = &orders[position];
            let job = [encoded(&order.job), module(position)?].concat();
            let result = runner
                .run(keys[position], &job)
                .with_context(|| order.label.to_owned())?;
            bar.advance();
            keep(result)
        });
        drop(bar);
        if let Some(error) = runner.tidy() {
            let error = anyhow::Error::new(error);
            tell(format_args!(
                "warning: the results are not cached: {error:#}; set HEAPSPLIT_CACHE to another folder"
            ));
        }
        for (position, kept) in missing.into_iter().zip(made?) {
            found[position].1 = Some(kept);
        }
    }
    Ok(found.into_iter().filter_map(|it| it.1).collect())
}
