//! What fusion did, and why.

use std::fmt;

/// How two nests are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Relation {
    /// The first writes a memref that the second reads.
    Producer,
    /// Both read the same memref.
    Sibling,
}

/// Why a pair of nests was left apart. Memrefs and values are given by name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The operation on this line has to run between the two.
    #[error("the operation at line {0} must run between them")]
    Between(u32),
    /// The second nest uses this result of the first.
    #[error("the second uses {0}, which is not known until the first ends")]
    UsesResult(String),
    /// A call or an unknown operation in one nest could touch what the other does.
    #[error("a call or an unknown operation in one could touch memory that the other uses")]
    UnknownEffects,
    /// The loops or subscripts are beyond the analysis, or past one of its limits.
    #[error("their loops are not affine, or are too deep or too large to analyse")]
    TooComplex,
    /// No one loop holds all of the second nest's accesses that matter.
    #[error("no affine loop of the second encloses its accesses to the memrefs they share")]
    NoCommonLoop,
    /// Two accesses to this memref, one a write, could change order.
    #[error("fusing could reverse a dependence on {0}")]
    Dependence(String),
    /// The first nest's iterations depend on each other through this memref.
    #[error("the first carries a dependence on {0} from one slice to another")]
    Recurrence(String),
    /// Slices overlap, and running an iteration twice could change this memref.
    #[error("iterations of the first would repeat, and they update {0} in place")]
    NotRepeatable(String),
    /// The slices leave out iterations whose writes to this memref may be needed.
    #[error("the second needs only part of the first, and the rest of {0} may be used later")]
    StillNeeded(String),
    /// The loops do not run the same iterations, as siblings and loops with results must.
    #[error("their iterations do not correspond one to one")]
    DifferentIterations,
    /// Fusion is legal, but would add this fraction of work.
    #[error("it would add {:.0}% more work, which is over the recomputation limit", .0 * 100.0)]
    Recomputation(f64),
    /// Fusion is legal, but would add this fraction of work inside a nest that has already used
    /// its allowance for recomputation.
    #[error("it would add {:.0}% more work, inside a nest that already repeats work", .0 * 100.0)]
    RecomputationAgain(f64),
    /// Fusion is legal, but is estimated to take this many times as long.
    #[error("it is legal, but is estimated to take {0:.2} times as long")]
    Slower(f64),
    /// The first nest holds a call or an unknown operation, and the slices would not run each of
    /// its iterations once and in order.
    #[error("a call or an unknown operation in the first would be repeated, dropped or reordered")]
    UnknownOrder,
}

impl Refusal {
    /// Whether the fusion was found legal.
    pub(crate) fn is_about_cost(&self) -> bool {
        matches!(
            self,
            Self::Recomputation(_) | Self::RecomputationAgain(_) | Self::Slower(_)
        )
    }
}

/// How a pair of nests was fused.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fusion {
    /// How many loops the two now share.
    pub depth: usize,
    /// The estimated extra work in the fused nest, as a fraction of its parts' original work.
    pub recomputation: f64,
    /// Whether the producer also stays where it was, for its other users.
    pub keeps_producer: bool,
    /// Whether the second nest's loops were reordered to make room.
    pub is_interchanged: bool,
}

/// The verdict on one pair. A fused nest goes by the line of the second of its parts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// The line of the earlier nest.
    pub first_line: u32,
    /// The line of the later nest.
    pub second_line: u32,
    /// Why the pair was considered.
    pub relation: Relation,
    /// The memref that relates them.
    pub memref: String,
    /// What happened.
    pub outcome: Result<Fusion, Refusal>,
}

impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let relation = match self.relation {
            Relation::Producer => "producer and consumer of",
            Relation::Sibling => "siblings reading",
        };
        write!(
            out,
            "lines {} and {}, {relation} {}: ",
            self.first_line, self.second_line, self.memref
        )?;
        let fusion = match &self.outcome {
            Ok(fusion) => fusion,
            Err(refusal) => return write!(out, "refused: {refusal}"),
        };
        write!(
            out,
            "fused at depth {}: every dependence is kept",
            fusion.depth
        )?;
        if fusion.recomputation > 0.0 {
            write!(out, ", for {:.0}% more work", fusion.recomputation * 100.0)?;
        } else {
            out.write_str(", for no more work")?;
        }
        out.write_str(if fusion.is_interchanged {
            "; the consumer's loops were interchanged"
        } else {
            ""
        })?;
        out.write_str(if fusion.keeps_producer {
            "; the producer stays for its other users"
        } else {
            ""
        })
    }
}

/// A temporary that fusion made smaller.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shrink {
    /// The line of its allocation.
    pub line: u32,
    /// Its name.
    pub memref: String,
    /// Its old type.
    pub from: String,
    /// Its new type, or `None` if its values now pass through SSA values alone.
    pub to: Option<String>,
}

impl fmt::Display for Shrink {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "line {}: {} of type {} ",
            self.line, self.memref, self.from
        )?;
        match &self.to {
            Some(to) => write!(out, "shrunk to {to}"),
            None => out.write_str("removed"),
        }
    }
}

/// Loops that fusion could not look at.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The line concerned.
    pub line: u32,
    /// The cause, and what to do about it.
    pub message: String,
}

/// Everything that one run of fusion decided.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// For each block, the fusions in the order they were made, then the pairs left apart.
    pub decisions: Vec<Decision>,
    /// The temporaries that were shrunk or removed.
    pub shrinks: Vec<Shrink>,
    /// Loops that were passed over.
    pub warnings: Vec<Warning>,
    /// How many outermost `affine.for` loops there were.
    pub nests_before: usize,
    /// How many there are now.
    pub nests_after: usize,
}

impl Report {
    /// How many pairs were fused.
    pub fn fusions(&self) -> usize {
        self.decisions
            .iter()
            .filter(|decision| decision.outcome.is_ok())
            .count()
    }
}
