//! Pugh's Omega test: whether a system has an integer solution.

use super::{Row, System, Undecided, combine, narrow};

/// The rows that one question may handle before it is left undecided.
const WORK_LIMIT: usize = 50_000;
const MAX_VARIABLES: usize = 128;

pub(super) struct Budget(usize);

impl Budget {
    pub fn new() -> Self {
        Self(WORK_LIMIT)
    }

    fn spend(&mut self, rows: usize) -> Result<(), Undecided> {
        self.0 = self.0.checked_sub(rows).ok_or(Undecided)?;
        Ok(())
    }
}

/// What stands in for the constraints on a variable when it is eliminated.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shadow {
    /// Holds wherever a rational value fits: no solution is lost.
    Real,
    /// Holds only where an integer value is sure to fit: no solution is gained.
    Dark,
}

fn gcd(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}

fn common_factor(row: &Row) -> i64 {
    let mut factor = 0;
    for &coefficient in &row[1..] {
        factor = gcd(coefficient, factor);
        if factor == 1 {
            break;
        }
    }
    factor
}

impl System {
    pub fn has_solution(mut self) -> Result<bool, Undecided> {
        let width = self.width();
        if width > MAX_VARIABLES {
            return Err(Undecided);
        }
        self.pad(width);
        self.solve(&mut Budget::new())
    }

    /// Each recursive call has fewer variables, so the depth is small.
    fn solve(mut self, budget: &mut Budget) -> Result<bool, Undecided> {
        loop {
            budget.spend(1 + self.equalities.len() + self.inequalities.len())?;
            if !self.normalise() {
                return Ok(false);
            }
            if !self.equalities.is_empty() {
                self.reduce_equality()?;
                continue;
            }
            self.drop_repeats();
            let Some((variable, is_exact)) = self.cheapest_variable(|_| true) else {
                return Ok(true);
            };
            if !is_exact {
                return self.solve_by_cases(variable, budget);
            }
            self = self.shadow(variable, Shadow::Real, budget)?;
        }
    }

    /// Divides out common factors and drops constant rows. False if a row cannot hold.
    pub(super) fn normalise(&mut self) -> bool {
        let mut holds = true;
        for (rows, is_equality) in [
            (&mut self.equalities, true),
            (&mut self.inequalities, false),
        ] {
            rows.retain_mut(|row| {
                let factor = common_factor(row);
                if factor == 0 {
                    holds &= if is_equality {
                        row[0] == 0
                    } else {
                        row[0] >= 0
                    };
                } else if factor > 1 {
                    holds &= !is_equality || row[0] % factor == 0;
                    row.iter_mut()
                        .for_each(|entry| *entry = entry.div_euclid(factor));
                }
                factor != 0
            });
        }
        holds
    }

    /// Keeps the tightest of each set of parallel inequalities.
    pub(super) fn drop_repeats(&mut self) {
        self.inequalities
            .sort_unstable_by(|a, b| a[1..].cmp(&b[1..]).then(a[0].cmp(&b[0])));
        self.inequalities
            .dedup_by(|later, earlier| later[1..] == earlier[1..]);
    }

    /// Solves the last equality if it has a unit coefficient. If not, takes one step of Euclid's
    /// algorithm on its coefficients, by a change of variables that keeps all integer points.
    fn reduce_equality(&mut self) -> Result<(), Undecided> {
        let Some(equality) = self.equalities.last().cloned() else {
            return Ok(());
        };
        let present = || (1..equality.len()).filter(|&column| equality[column] != 0);
        let pivot = present()
            .min_by_key(|&column| equality[column].abs())
            .ok_or(Undecided)?;
        if equality[pivot].abs() == 1 {
            self.equalities.pop();
            return self.substitute(pivot, &equality);
        }
        for column in present().filter(|&column| column != pivot) {
            let quotient = i128::from(equality[column] / equality[pivot]);
            for row in self.rows_mut() {
                row[column] = narrow(i128::from(row[column]) - quotient * i128::from(row[pivot]))?;
            }
        }
        Ok(())
    }

    /// The variable to eliminate next, and whether its two shadows are the same.
    pub(super) fn cheapest_variable(
        &self,
        is_eligible: impl Fn(usize) -> bool,
    ) -> Option<(usize, bool)> {
        let width = self.inequalities.first()?.len();
        let costs = (1..width)
            .filter(|&variable| is_eligible(variable))
            .filter_map(|variable| {
                let (mut counts, mut largest) = ([0_usize; 2], [0_i64; 2]);
                for row in self.inequalities.iter().filter(|row| row[variable] != 0) {
                    let side = usize::from(row[variable] < 0);
                    counts[side] += 1;
                    largest[side] = largest[side].max(row[variable].abs());
                }
                let inexactness = largest[0].min(largest[1]).max(1);
                (counts != [0, 0]).then_some((inexactness, counts[0] * counts[1], variable))
            });
        costs
            .min()
            .map(|(inexactness, _, variable)| (variable, inexactness == 1))
    }

    /// Eliminates a variable that occurs in no equality, by pairing its bounds.
    pub(super) fn shadow(
        &self,
        variable: usize,
        shadow: Shadow,
        budget: &mut Budget,
    ) -> Result<System, Undecided> {
        let with_sign = |sign: i64| {
            self.inequalities
                .iter()
                .filter(move |row| row[variable].signum() == sign)
        };
        let mut inequalities: Vec<Row> = with_sign(0).cloned().collect();
        for lower in with_sign(1) {
            for upper in with_sign(-1) {
                budget.spend(1)?;
                let (a, b) = (lower[variable], -upper[variable]);
                let mut row = combine(lower, b, upper, a)?;
                if shadow == Shadow::Dark {
                    row[0] = narrow(i128::from(row[0]) - i128::from(a - 1) * i128::from(b - 1))?;
                }
                inequalities.push(row);
            }
        }
        Ok(System {
            equalities: self.equalities.clone(),
            inequalities,
        })
    }

    /// A solution outside the dark shadow lies close to one of the variable's lower bounds.
    fn solve_by_cases(&self, variable: usize, budget: &mut Budget) -> Result<bool, Undecided> {
        if !self.shadow(variable, Shadow::Real, budget)?.solve(budget)? {
            return Ok(false);
        }
        if self.shadow(variable, Shadow::Dark, budget)?.solve(budget)? {
            return Ok(true);
        }
        let largest_upper = i128::from(
            self.inequalities
                .iter()
                .map(|row| -row[variable])
                .max()
                .unwrap_or(1),
        );
        for lower in self.inequalities.iter().filter(|row| row[variable] > 0) {
            let a = i128::from(lower[variable]);
            for slack in
                0..=narrow((largest_upper * a - largest_upper - a).div_euclid(largest_upper))?
            {
                let mut case = self.clone();
                case.equalities.push(combine(lower, 1, &[slack], -1)?);
                if case.solve(budget)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
