//! Finds the window of a temporary that one iteration of a nest needs.

use std::collections::BTreeSet;

use crate::analysis::access::{Access, Site};
use crate::analysis::problem::{Problem, common_prefix, is_written_first};
use crate::analysis::range::interval;
use crate::expr::Expr;

/// The most pairs of a write and a read that are tested for one temporary.
const MAX_PAIRS: usize = 20_000;

/// The part of one dimension that is in use at a time.
pub(super) struct Window {
    /// In terms of the nest's own induction variables.
    pub start: Expr,
    pub size: i64,
}

/// A window for each dimension that can shrink, given all the accesses to a temporary.
///
/// Iterations of the outer loops may share the windows if no value passes from one to the next.
/// `starts_empty` says that the temporary is allocated anew for each run of the nest.
pub(super) fn windows(
    sites: &[&Site],
    shape: &[Option<i64>],
    starts_empty: bool,
) -> Option<Vec<Option<Window>>> {
    let variables = &sites.first()?.variables;
    let shared = sites
        .iter()
        .map(|site| common_prefix(variables, &site.variables).min(site.direct_depth))
        .min()?;
    let mut writes: Vec<&Site> = Vec::new();
    let mut open_reads: BTreeSet<&Access> = BTreeSet::new();
    for &site in sites {
        site.access
            .cell
            .as_ref()
            .filter(|cell| cell.len() == shape.len())?;
        if site.access.is_write {
            writes.push(site);
        } else if !is_written_first(site, &writes) {
            open_reads.insert(&site.access);
        }
    }
    let writes: BTreeSet<&Access> = writes.iter().map(|site| &site.access).collect();
    if (!starts_empty && !open_reads.is_empty()) || writes.len() * open_reads.len() > MAX_PAIRS {
        return None;
    }
    let carries_values = |depth: usize| {
        open_reads.iter().any(|read| {
            writes.iter().any(|write| {
                let (problem, at_write, at_read) = Problem::conflict(write, read);
                problem.may_precede(&at_write[..depth], &at_read[..depth])
            })
        })
    };
    let depth = (1..=shared).rev().find(|&depth| !carries_values(depth))?;
    let window = |(axis, size): (usize, &Option<i64>)| {
        let mut each = sites.iter().map(|site| {
            interval(
                &site.access.cell.as_ref()?[axis],
                &site.access.domain.loops,
                depth,
            )
        });
        let first = each.next()??;
        let hull = each.try_fold(first, |hull, next| hull.hull(&next?))?;
        let width = hull
            .width()
            .filter(|&width| width > 0 && (width == 1 || size.is_none_or(|size| width < size)))?;
        Some(Window {
            start: hull
                .first
                .substitute(&|value| Some(variables[value.level()?].into()))?,
            size: width,
        })
    };
    Some(shape.iter().enumerate().map(window).collect())
}
