//! Proves that running a guest in slices inside a host keeps the program's meaning.
//!
//! There are two proofs. If the slices partition the guest's iterations, fusion is a reordering,
//! and is legal if it reverses no dependence. Otherwise each slice must be *self-contained*:
//! it holds every iteration that the host's reads, or its own iterations, depend on.

use std::collections::BTreeMap;

use super::nest::Nest;
use super::slice::Slice;
use crate::analysis::access::{Access, Place, Site, scan};
use crate::analysis::alias::Buffers;
use crate::analysis::problem::{Problem, Variable, is_written_first};
use crate::expr::Bounds;
use crate::value::Value;
use crate::{Refusal, ir::Tables};

pub(super) struct Pair<'a> {
    pub guest: &'a Nest,
    pub host: &'a Nest,
    /// The guest's perfectly nested outer loops, which are the ones that can be sliced.
    pub band: &'a [Bounds],
    pub slice: &'a Slice,
    pub tables: &'a Tables,
    pub buffers: &'a Buffers,
}

impl Pair<'_> {
    /// Whether some guest iteration may be in two slices.
    pub fn may_repeat(&self) -> bool {
        if self.slice.is_identity(self.band) {
            return false;
        }
        let mut problem = Problem::default();
        let guest = problem.iteration(self.band, &[]);
        let once = self.slice.host_running(&mut problem, &guest);
        let again = self.slice.host_running(&mut problem, &guest);
        problem.may_precede(&once, &again)
    }

    /// Whether every guest iteration is surely in a slice.
    pub fn covers_guest(&self) -> bool {
        if self.slice.is_identity(self.band) {
            return true;
        }
        let mut problem = Problem::default();
        let guest = problem.iteration(self.band, &[]);
        problem.begin_goal();
        self.slice.host_running(&mut problem, &guest);
        problem.prove()
    }

    /// Whether two of the guest's iterations may change order.
    pub fn may_reorder_guest(&self) -> bool {
        let mut problem = Problem::default();
        let at_a = problem.iteration(self.band, &[]);
        let at_b = problem.iteration(self.band, &[]);
        !self.slice.is_identity(self.band) && self.may_run_later(problem, &at_a, &at_b)
    }

    fn refuse_if<'a>(
        &self,
        mut pairs: impl Iterator<Item = (&'a Access, &'a Access)>,
        refusal: fn(String) -> Refusal,
        is_violated: impl Fn(&Access, &Access) -> bool,
    ) -> Result<(), Refusal> {
        match pairs.find(|(a, b)| is_violated(a, b)) {
            Some((access, _)) => Err(refusal(self.tables.name(access.base))),
            None => Ok(()),
        }
    }

    /// Whether the host's access can come before a guest access that it used to follow.
    fn may_overtake(&self, guest: &Access, host: &Access) -> bool {
        let (mut problem, at_guest, at_host) = Problem::conflict(guest, host);
        let running = self.slice.host_running(&mut problem, &at_guest);
        problem.may_precede(&at_host[..self.slice.depth()], &running)
    }

    /// Whether the guest's access `a`, in an earlier iteration than `b`, can be in a later slice.
    fn may_swap(&self, a: &Access, b: &Access) -> bool {
        let (problem, at_a, at_b) = Problem::conflict(a, b);
        self.may_run_later(problem, &at_a, &at_b)
    }

    fn may_run_later(&self, mut problem: Problem, at_a: &[Variable], at_b: &[Variable]) -> bool {
        let running_a = self.slice.host_running(&mut problem, at_a);
        let running_b = self.slice.host_running(&mut problem, at_b);
        let levels = self.band.len();
        let mut reversed = problem.orderings(&running_b, &running_a);
        reversed.any(|case| {
            case.clone().may_hold() && case.may_precede(&at_a[..levels], &at_b[..levels])
        })
    }

    /// The proof for slices that hold each guest iteration exactly once.
    pub fn check_reordering(&self) -> Result<(), Refusal> {
        self.refuse_if(
            self.guest.conflicts(self.host),
            Refusal::Dependence,
            |guest, host| self.may_overtake(guest, host),
        )?;
        if self.slice.is_identity(self.band) {
            return Ok(());
        }
        self.refuse_if(
            self.guest.conflicts(self.guest),
            Refusal::Recurrence,
            |a, b| self.may_swap(a, b),
        )
    }

    /// The proof for slices that may repeat or leave out iterations. Whether anyone else needs
    /// the iterations left out is the caller's question.
    pub fn check_self_contained(&self, may_repeat: bool) -> Result<(), Refusal> {
        self.refuse_if(
            self.guest.conflicts(self.host),
            Refusal::Dependence,
            |guest, host| {
                if host.is_write {
                    return self.may_overtake(guest, host);
                }
                let (problem, at_guest, at_host) = Problem::conflict(guest, host);
                self.slice.may_miss(&problem, &at_guest, &at_host)
            },
        )?;
        self.refuse_if(
            self.guest.conflicts(self.guest),
            Refusal::Recurrence,
            |a, b| {
                let (mut problem, at_a, at_b) = Problem::conflict(a, b);
                let running = self.slice.host_running(&mut problem, &at_a);
                a.cell.is_none() || self.slice.may_miss(&problem, &at_b, &running)
            },
        )?;
        match may_repeat.then(|| self.updated_in_place()).flatten() {
            Some(memref) => Err(Refusal::NotRepeatable(self.tables.name(memref))),
            None => Ok(()),
        }
    }

    /// A memref of which the guest may load a cell that it also stores, without having stored
    /// it first in the same iteration. If there is none, iterations can be repeated.
    fn updated_in_place(&self) -> Option<Value> {
        let may_be_stored = |read: &Access| {
            self.guest
                .accesses_of(read.class, true)
                .any(|write| Problem::conflict(read, write).0.may_hold())
        };
        self.reads_not_written_first()
            .into_iter()
            .find(may_be_stored)
            .map(|read| read.base)
    }

    /// The guest's reads of memrefs that it writes, but for those it surely stores first.
    pub fn reads_not_written_first(&self) -> Vec<Access> {
        let found = scan([&self.guest.op], &Place::outside(), self.buffers);
        let mut writes: BTreeMap<Value, Vec<&Site>> = self
            .guest
            .written()
            .map(|class| (class, Vec::new()))
            .collect();
        let mut reads = Vec::new();
        for site in &found.sites {
            match writes.get_mut(&site.access.class) {
                Some(earlier) if site.access.is_write => earlier.push(site),
                Some(earlier) if !is_written_first(site, earlier) => {
                    reads.push(site.access.clone())
                }
                _ => {}
            }
        }
        reads
    }
}
