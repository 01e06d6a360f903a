//! Loops and subscripts that can be both printed and evaluated.

use fastrand::Rng;

/// The value that the driver passes as `%n`.
pub const N: i64 = 7;

#[derive(Clone, Copy)]
pub enum Loop {
    /// Start, end and step.
    Range(i64, i64, i64),
    /// From a constant to `%n`.
    Symbolic(i64),
    /// Up to and including the enclosing loop's variable.
    Triangular,
    /// From the enclosing loop's variable plus an offset, for a length, within `1..%n`.
    Window(i64, i64),
}

impl Loop {
    pub fn random(rng: &mut Rng, level: usize) -> Self {
        match rng.u8(..if level == 0 { 6 } else { 8 }) {
            0 | 1 => Loop::Range(rng.i64(0..3), rng.i64(3..10), 1),
            // Never backwards: MLIR's folder then empties the `max` bounds of inner loops.
            2 => Loop::Range(rng.i64(0..3), rng.i64(3..10), rng.i64(2..4)),
            3 => Loop::Range(0, rng.i64(0..5), 1),
            4 | 5 => Loop::Symbolic(rng.i64(0..2)),
            6 => Loop::Triangular,
            _ => Loop::Window(rng.i64(-1..=0), rng.i64(1..4)),
        }
    }

    pub fn header(self, level: usize) -> String {
        let outer = level.saturating_sub(1);
        let bounds = match self {
            Loop::Range(start, end, step) => format!("{start} to {end} step {step}"),
            Loop::Symbolic(start) => format!("{start} to %n"),
            Loop::Triangular => format!("0 to #next(%i{outer})"),
            Loop::Window(offset, length) => format!(
                "max affine_map<(x) -> (x + {offset}, 1)>(%i{outer}) to min affine_map<(x)[n] -> (x + {}, n)>(%i{outer})[%n]",
                offset + length
            ),
        };
        format!("affine.for %i{level} = {bounds}")
    }

    fn values(self, outer: i64) -> Vec<i64> {
        match self {
            Loop::Range(start, end, step) => (start..end).step_by(step as usize).collect(),
            Loop::Symbolic(start) => (start..N).collect(),
            Loop::Triangular => (0..=outer).collect(),
            Loop::Window(offset, length) => {
                ((outer + offset).max(1)..(outer + offset + length).min(N)).collect()
            }
        }
    }
}

/// Every iteration of a nest.
pub fn points(loops: &[Loop]) -> Vec<Vec<i64>> {
    loops.iter().fold(vec![Vec::new()], |outer, next| {
        let extend = |point: &Vec<i64>| {
            let values = next.values(point.last().copied().unwrap_or(0));
            values
                .iter()
                .map(|&value| [point, &[value][..]].concat())
                .collect::<Vec<_>>()
        };
        outer.iter().flat_map(extend).collect()
    })
}

/// A sum of loop variables and an offset, perhaps divided.
#[derive(Clone, PartialEq)]
pub struct Index {
    /// Level and factor.
    terms: Vec<(usize, i64)>,
    offset: i64,
    division: Option<(&'static str, i64)>,
}

impl Index {
    pub fn constant(offset: i64) -> Self {
        Self {
            terms: Vec::new(),
            offset,
            division: None,
        }
    }

    pub fn shifted(level: usize, offset: i64) -> Self {
        Self {
            terms: vec![(level, 1)],
            offset,
            division: None,
        }
    }

    pub fn random(rng: &mut Rng, depth: usize) -> Self {
        let mut index = Self::shifted(rng.usize(..depth), 0);
        match rng.u8(..8) {
            0 => index = Self::constant(rng.i64(0..5)),
            1 => (index.terms[0].1, index.offset) = (rng.i64(2..4), rng.i64(-2..2)),
            2 => (index.terms[0].1, index.offset) = (-1, rng.i64(6..10)),
            3 => index.terms.push((rng.usize(..depth), rng.i64(1..4))),
            4 => {
                index.division = Some((
                    rng.choice(["mod", "floordiv", "ceildiv"]).unwrap(),
                    rng.i64(2..4),
                ))
            }
            5 => index.offset = rng.i64(-2..3),
            _ => {}
        }
        index
    }

    fn text(&self, variable: impl Fn(usize, usize) -> String) -> String {
        let terms = self
            .terms
            .iter()
            .enumerate()
            .map(|(position, &(level, factor))| {
                format!("{factor} * {} + ", variable(position, level))
            });
        let sum = format!("{}{}", terms.collect::<String>(), self.offset);
        self.division.map_or(sum.clone(), |(operator, by)| {
            format!("({sum}) {operator} {by}")
        })
    }

    pub fn list(indices: &[Index]) -> String {
        let texts: Vec<_> = indices
            .iter()
            .map(|index| index.text(|_, level| format!("%i{level}")))
            .collect();
        texts.join(", ")
    }

    pub fn apply(&self) -> String {
        let names: Vec<_> = (0..self.terms.len())
            .map(|position| format!("d{position}"))
            .collect();
        let operands: Vec<_> = self
            .terms
            .iter()
            .map(|(level, _)| format!("%i{level}"))
            .collect();
        let result = self.text(|position, _| names[position].clone());
        format!(
            "affine.apply affine_map<({}) -> ({result})>({})",
            names.join(", "),
            operands.join(", ")
        )
    }

    pub fn cell(indices: &[Index], point: &[i64]) -> Vec<i64> {
        let value = |index: &Index| {
            let sum = index.offset
                + index
                    .terms
                    .iter()
                    .map(|&(level, factor)| factor * point[level])
                    .sum::<i64>();
            match index.division {
                Some(("mod", by)) => sum.rem_euclid(by),
                Some(("floordiv", by)) => sum.div_euclid(by),
                Some((_, by)) => (sum + by - 1).div_euclid(by),
                None => sum,
            }
        };
        indices.iter().map(value).collect()
    }
}
