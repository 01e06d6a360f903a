//! The solver against enumeration of small boxes.

use fastrand::Rng;

use super::{Row, System, Undecided, always_satisfiable};

const RADIUS: i64 = 4;

fn holds(system: &System, point: &[i64]) -> bool {
    let value = |row: &Row| row[0] + row[1..].iter().zip(point).map(|(a, x)| a * x).sum::<i64>();
    system.equalities.iter().all(|row| value(row) == 0)
        && system.inequalities.iter().all(|row| value(row) >= 0)
}

fn points(variables: usize) -> impl Iterator<Item = Vec<i64>> {
    let side = 2 * RADIUS + 1;
    (0..side.pow(variables as u32)).map(move |code| {
        (0..variables as u32)
            .map(|axis| code / side.pow(axis) % side - RADIUS)
            .collect()
    })
}

/// Random constraints on the first `variables`, of which those from `first_boxed` are boxed.
fn random_system(rng: &mut Rng, variables: usize, first_boxed: usize, largest: i64) -> System {
    let mut system = System::default();
    for _ in 0..rng.usize(1..=4) {
        let mut row: Row = (0..=variables)
            .map(|_| rng.i64(-largest..=largest))
            .collect();
        row[0] = rng.i64(-12..=12);
        if rng.u8(..5) == 0 {
            system.equalities.push(row)
        } else {
            system.inequalities.push(row)
        }
    }
    for variable in first_boxed..=variables {
        for sign in [1, -1] {
            let mut row = Row::from_elem(0, variable + 1);
            (row[0], row[variable]) = (RADIUS, sign);
            system.inequalities.push(row);
        }
    }
    system
}

#[test]
fn satisfiability_matches_brute_force() {
    let mut rng = Rng::with_seed(1);
    let (mut answers, mut undecided) = ([0; 2], 0);
    for _ in 0..10_000 {
        let (variables, largest) = (rng.usize(1..=4), rng.i64(1..=7));
        let system = random_system(&mut rng, variables, 1, largest);
        let expected = points(variables).any(|point| holds(&system, &point));
        match system.clone().has_solution() {
            Ok(answer) => assert_eq!(answer, expected, "{system:?}"),
            Err(Undecided) => undecided += 1,
        }
        answers[usize::from(expected)] += 1;
    }
    assert!(
        answers.iter().all(|&count| count > 1000) && undecided < 20,
        "{answers:?}, {undecided} undecided"
    );
}

#[test]
fn cover_proofs_are_sound_and_usually_found() {
    let mut rng = Rng::with_seed(2);
    let (mut true_claims, mut proved) = (0, 0);
    for _ in 0..4000 {
        let premise = random_system(&mut rng, 2, 1, 3);
        let goal = random_system(&mut rng, 4, 3, 2);
        let has_witness = |x: Vec<i64>| points(2).any(|y| holds(&goal, &[&x[..], &y[..]].concat()));
        let expected = points(2).filter(|x| holds(&premise, x)).all(has_witness);
        let answer =
            always_satisfiable(premise.clone(), goal.clone(), |variable| variable > 2) == Ok(true);
        assert!(expected || !answer, "{premise:?} {goal:?}");
        true_claims += usize::from(expected);
        proved += usize::from(answer);
    }
    assert!(
        true_claims > 1000 && proved * 10 > true_claims * 8,
        "{proved} of {true_claims}"
    );
}

#[test]
fn overflow_is_undecided() {
    let big = i64::MAX;
    let rows = [
        [big, big - 1, 3],
        [big, -(big - 2), 5],
        [-big, 7, -(big - 4)],
        [1, 2, big - 6],
    ];
    let system = System {
        equalities: Vec::new(),
        inequalities: rows.iter().map(|row| Row::from_slice(row)).collect(),
    };
    assert_eq!(system.has_solution(), Err(Undecided));
}
