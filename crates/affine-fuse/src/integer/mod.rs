//! Linear constraints over the integers, decided exactly or not at all.
//!
//! All arithmetic is checked and all work is bounded. Running out of either gives
//! [`Undecided`], which callers treat as the answer that forbids fusion.

mod cover;
mod omega;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

pub(crate) use cover::always_satisfiable;

/// An overflow, or a problem too large to decide quickly.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Undecided;

/// A linear form. Column 0 is the constant, and column `v` the coefficient of variable `v`.
/// Missing columns are zero.
pub(crate) type Row = SmallVec<[i64; 16]>;

/// A conjunction of constraints.
#[derive(Clone, Debug, Default)]
pub(crate) struct System {
    /// Each of these is zero.
    pub equalities: Vec<Row>,
    /// Each of these is zero or more.
    pub inequalities: Vec<Row>,
}

/// `left * left_factor + right * right_factor`. No entry is `i64::MIN`, so negation is safe.
pub(crate) fn combine(
    left: &[i64],
    left_factor: i64,
    right: &[i64],
    right_factor: i64,
) -> Result<Row, Undecided> {
    let entry = |row: &[i64], column: usize| i128::from(row.get(column).copied().unwrap_or(0));
    (0..left.len().max(right.len()))
        .map(|column| {
            narrow(
                entry(left, column) * i128::from(left_factor)
                    + entry(right, column) * i128::from(right_factor),
            )
        })
        .collect()
}

fn narrow(number: i128) -> Result<i64, Undecided> {
    i64::try_from(number)
        .ok()
        .filter(|&number| number != i64::MIN)
        .ok_or(Undecided)
}

impl System {
    fn rows_mut(&mut self) -> impl Iterator<Item = &mut Row> {
        self.equalities.iter_mut().chain(&mut self.inequalities)
    }

    fn width(&self) -> usize {
        self.equalities
            .iter()
            .chain(&self.inequalities)
            .map(Row::len)
            .max()
            .unwrap_or(1)
    }

    fn pad(&mut self, width: usize) {
        self.rows_mut().for_each(|row| row.resize(width, 0));
    }

    /// Removes `variable` using `equality`, in which its coefficient is 1 or -1.
    fn substitute(&mut self, variable: usize, equality: &Row) -> Result<(), Undecided> {
        for row in self.rows_mut().filter(|row| row[variable] != 0) {
            *row = combine(row, 1, equality, -row[variable] * equality[variable])?;
        }
        Ok(())
    }
}
