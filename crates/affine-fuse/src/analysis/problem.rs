//! Turns questions about loop iterations into integer systems.
//!
//! Whatever cannot be decided is answered conservatively: possible, and not proved.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::access::{Access, Site};
use crate::expr::{Atom, Bounds, Expr};
use crate::integer::{Row, System, Undecided, always_satisfiable, combine};

/// A column of the system.
pub(crate) type Variable = usize;

/// One iteration of a loop nest: a variable for each level.
pub(crate) type Point = Vec<Variable>;

#[derive(Clone, Default)]
pub(crate) struct Problem {
    premise: System,
    /// Once [`Self::begin_goal`] is called, constraints go here.
    goal: Option<System>,
    witnesses: FxHashSet<Variable>,
    variables: usize,
    parameters: FxHashMap<Atom, Variable>,
    quotients: FxHashMap<(Row, i64), Variable>,
    has_overflowed: bool,
}

fn unit(variable: Variable) -> Row {
    let mut row = Row::from_elem(0, variable + 1);
    row[variable] = 1;
    row
}

impl Problem {
    fn variable(&mut self, is_witness: bool) -> Variable {
        self.variables += 1;
        if is_witness {
            self.witnesses.insert(self.variables);
        }
        self.variables
    }

    fn system(&mut self) -> &mut System {
        self.goal.as_mut().unwrap_or(&mut self.premise)
    }

    /// `left + factor * right`.
    fn add(&mut self, left: &[i64], factor: i64, right: &[i64]) -> Row {
        combine(left, 1, right, factor).unwrap_or_else(|Undecided| {
            self.has_overflowed = true;
            smallvec![0]
        })
    }

    fn row(&mut self, expr: &Expr, point: &[Variable]) -> Row {
        let mut sum: Row = smallvec![expr.offset()];
        for (atom, factor) in expr.terms() {
            let term = match atom {
                Atom::Value(value) if let Some(level) = value.level() => unit(point[level]),
                Atom::FloorDiv(inner, by) => {
                    let dividend = self.row(inner, point);
                    self.quotient(dividend, *by)
                }
                Atom::Mod(inner, by) => {
                    let dividend = self.row(inner, point);
                    let quotient = self.quotient(dividend.clone(), *by);
                    self.add(&dividend, -by, &quotient)
                }
                Atom::Value(_) | Atom::SemiAffine(..) => self.parameter(atom),
            };
            sum = self.add(&sum, *factor, &term);
        }
        sum
    }

    fn parameter(&mut self, atom: &Atom) -> Row {
        let variable = self
            .parameters
            .get(atom)
            .copied()
            .unwrap_or_else(|| self.variable(false));
        self.parameters.insert(atom.clone(), variable);
        unit(variable)
    }

    /// A quotient always exists, so unless it depends on a witness it is part of the premise.
    fn quotient(&mut self, dividend: Row, divisor: i64) -> Row {
        let key = (dividend, divisor);
        if let Some(&known) = self.quotients.get(&key) {
            return unit(known);
        }
        let is_witness = key
            .0
            .iter()
            .enumerate()
            .any(|(column, &entry)| entry != 0 && self.witnesses.contains(&column));
        let quotient = self.variable(is_witness);
        let remainder = self.add(&key.0, -divisor, &unit(quotient));
        let room = self.add(&[divisor - 1], -1, &remainder);
        let system = if is_witness {
            self.system()
        } else {
            &mut self.premise
        };
        system.inequalities.extend([remainder, room]);
        self.quotients.insert(key, quotient);
        unit(quotient)
    }

    /// Requires `larger - smaller >= margin`.
    fn require_gap(&mut self, smaller: &[i64], larger: &[i64], margin: i64) {
        let gap = self.add(larger, -1, smaller);
        let row = self.add(&gap, -1, &[margin]);
        self.system().inequalities.push(row);
    }

    fn require_equal(&mut self, left: &[i64], right: &[i64]) {
        let row = self.add(left, -1, right);
        self.system().equalities.push(row);
    }

    /// Requires `variable >= expr + margin`, with `expr` taken at `point`.
    pub fn require_above(
        &mut self,
        variable: Variable,
        expr: &Expr,
        point: &[Variable],
        margin: i64,
    ) {
        let bound = self.row(expr, point);
        self.require_gap(&bound, &unit(variable), margin);
    }

    /// Requires `variable <= expr - margin`, with `expr` taken at `point`.
    pub fn require_below(
        &mut self,
        variable: Variable,
        expr: &Expr,
        point: &[Variable],
        margin: i64,
    ) {
        let bound = self.row(expr, point);
        self.require_gap(&unit(variable), &bound, margin);
    }

    pub fn require_at(&mut self, variable: Variable, expr: &Expr, point: &[Variable]) {
        let value = self.row(expr, point);
        self.require_equal(&unit(variable), &value);
    }

    /// Requires `variable` to be a value that a loop inside iteration `outer` takes.
    pub fn require_in_loop(&mut self, variable: Variable, bounds: &Bounds, outer: &[Variable]) {
        bounds
            .lower
            .iter()
            .for_each(|lower| self.require_above(variable, lower, outer, 0));
        bounds
            .upper
            .iter()
            .for_each(|upper| self.require_below(variable, upper, outer, 1));
        if bounds.step > 1 {
            let start = self.row(&bounds.lower[0], outer);
            let count = self.free_variable();
            let on_stride = self.add(&start, bounds.step, &unit(count));
            self.require_equal(&unit(variable), &on_stride);
        }
    }

    pub fn free_variable(&mut self) -> Variable {
        self.variable(self.goal.is_some())
    }

    /// An iteration of `loops` whose outer levels are `shared`.
    pub fn iteration(&mut self, loops: &[Bounds], shared: &[Variable]) -> Point {
        let mut point = shared.to_vec();
        for bounds in &loops[shared.len()..] {
            let variable = self.free_variable();
            self.require_in_loop(variable, bounds, &point);
            point.push(variable);
        }
        point
    }

    /// An iteration in which `access` may run.
    pub fn instance(&mut self, access: &Access, shared: &[Variable]) -> Point {
        let point = self.iteration(&access.domain.loops, shared);
        for guard in &access.domain.guards {
            let row = self.row(&guard.expr, &point);
            let system = self.system();
            if guard.is_equality {
                &mut system.equalities
            } else {
                &mut system.inequalities
            }
            .push(row);
        }
        point
    }

    /// Requires two accesses of one class to touch the same cell, as far as that can be said.
    pub fn require_overlap(
        &mut self,
        a: &Access,
        at_a: &[Variable],
        b: &Access,
        at_b: &[Variable],
    ) {
        for (index_a, index_b) in comparable_cells(a, b)
            .into_iter()
            .flat_map(|(a, b)| a.iter().zip(b))
        {
            let (left, right) = (self.row(index_a, at_a), self.row(index_b, at_b));
            self.require_equal(&left, &right);
        }
    }

    /// Two instances that touch the same cell.
    pub fn conflict(a: &Access, b: &Access) -> (Problem, Point, Point) {
        let mut problem = Problem::default();
        let (at_a, at_b) = (problem.instance(a, &[]), problem.instance(b, &[]));
        problem.require_overlap(a, &at_a, b, &at_b);
        (problem, at_a, at_b)
    }

    pub fn may_hold(self) -> bool {
        self.has_overflowed || self.premise.has_solution().unwrap_or(true)
    }

    /// The problem once for each level at which `earlier` can first fall behind `later`.
    pub fn orderings(
        &self,
        earlier: &[Variable],
        later: &[Variable],
    ) -> impl Iterator<Item = Problem> {
        (0..earlier.len()).map(move |level| {
            let mut case = self.clone();
            (0..level)
                .for_each(|outer| case.require_equal(&unit(earlier[outer]), &unit(later[outer])));
            case.require_gap(&unit(earlier[level]), &unit(later[level]), 1);
            case
        })
    }

    pub fn may_precede(&self, earlier: &[Variable], later: &[Variable]) -> bool {
        self.orderings(earlier, later).any(Problem::may_hold)
    }

    /// What follows is to be proved, and variables made from now on may be chosen freely.
    pub fn begin_goal(&mut self) {
        self.goal = Some(System::default());
    }

    pub fn prove(self) -> bool {
        let is_witness = |variable| self.witnesses.contains(&variable);
        !self.has_overflowed
            && always_satisfiable(self.premise, self.goal.unwrap_or_default(), is_witness)
                == Ok(true)
    }
}

pub(crate) fn comparable_cells<'a>(
    a: &'a Access,
    b: &'a Access,
) -> Option<(&'a [Expr], &'a [Expr])> {
    let (cell_a, cell_b) = (a.cell.as_deref()?, b.cell.as_deref()?);
    (a.base == b.base && cell_a.len() == cell_b.len()).then_some((cell_a, cell_b))
}

/// Whether `write` surely stores each cell that `read` loads, in the same iteration of the
/// outer `shared` loops.
pub(crate) fn supplies(write: &Access, read: &Access, shared: usize) -> bool {
    if !write.is_write || !write.is_certain || comparable_cells(write, read).is_none() {
        return false;
    }
    let mut problem = Problem::default();
    let at_read = problem.instance(read, &[]);
    problem.begin_goal();
    let at_write = problem.instance(write, &at_read[..shared]);
    problem.require_overlap(write, &at_write, read, &at_read);
    problem.prove()
}

pub(crate) fn common_prefix<T: PartialEq>(a: &[T], b: &[T]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Whether one of the `earlier` writes always stores the cell first, in the same iteration of
/// all the loops that it shares with `read`.
pub(crate) fn is_written_first(read: &Site, earlier: &[&Site]) -> bool {
    /// The supplier is nearly always the first write or a recent one.
    const RECENT: usize = 8;
    let mut candidates = earlier.iter().rev().take(RECENT).chain(earlier.first());
    candidates.any(|write| {
        supplies(
            &write.access,
            &read.access,
            common_prefix(&write.variables, &read.variables),
        )
    })
}
