//! Proves statements of the form "for all x in one system, some y satisfies another".

use super::omega::{Budget, Shadow};
use super::{Row, System, Undecided, combine};

/// Whether, at every solution of `premise`, the witness variables can be chosen to satisfy
/// `goal`. Witnesses must not occur in `premise`.
///
/// `true` is a proof. `false` may only mean that the dark shadow was too small.
pub(crate) fn always_satisfiable(
    mut premise: System,
    mut goal: System,
    is_witness: impl Fn(usize) -> bool,
) -> Result<bool, Undecided> {
    let width = premise.width().max(goal.width());
    premise.pad(width);
    goal.pad(width);
    // Substituting the premise's equalities shows the goal which variables are on a stride.
    while let Some((variable, equality)) = take_unit_equality(&mut premise, |_| true) {
        premise.substitute(variable, &equality)?;
        goal.substitute(variable, &equality)?;
    }
    let Some(conditions) = eliminate_witnesses(goal, &is_witness)? else {
        return Ok(!premise.has_solution()?);
    };
    for condition in conditions {
        let mut counterexample = premise.clone();
        counterexample
            .inequalities
            .push(combine(&condition, -1, &[1], -1)?);
        if counterexample.has_solution()? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn take_unit_equality(
    system: &mut System,
    is_eligible: impl Fn(usize) -> bool,
) -> Option<(usize, Row)> {
    let (position, variable) =
        system
            .equalities
            .iter()
            .enumerate()
            .find_map(|(position, row)| {
                let variable =
                    (1..row.len()).find(|&column| row[column].abs() == 1 && is_eligible(column))?;
                Some((position, variable))
            })?;
    Some((variable, system.equalities.swap_remove(position)))
}

/// Inequalities on the other variables under which witnesses exist; `None` if none were found.
fn eliminate_witnesses(
    mut goal: System,
    is_witness: &impl Fn(usize) -> bool,
) -> Result<Option<Vec<Row>>, Undecided> {
    let mut budget = Budget::new();
    while goal.normalise() {
        if let Some((variable, equality)) = take_unit_equality(&mut goal, is_witness) {
            goal.substitute(variable, &equality)?;
            continue;
        }
        for equality in std::mem::take(&mut goal.equalities) {
            goal.inequalities.push(combine(&equality, -1, &[], 0)?);
            goal.inequalities.push(equality);
        }
        goal.drop_repeats();
        match goal.cheapest_variable(is_witness) {
            Some((variable, _)) => goal = goal.shadow(variable, Shadow::Dark, &mut budget)?,
            None => return Ok(Some(goal.inequalities)),
        }
    }
    Ok(None)
}
