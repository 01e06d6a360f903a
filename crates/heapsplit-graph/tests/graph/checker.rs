//! The checker must refuse damaged plans, and stored plans must stay readable.

use heapsplit_graph::{AllocType, Fault, Options, Plan, Unlisted, check};
use serde_json::{Value, json};

use crate::random::{Shape, random_graph};
use crate::sketch::{Sketch, function, id, run, sketch};

const LINES: [&str; 3] = ["cold m0 f0 g0", "not-cold m1 f0 g0", "cold m1 f1"];

/// Plans, lets `damage` edit the stored form, and checks the result.
fn damaged(
    sketch: &mut Sketch,
    options: &Options,
    damage: impl Fn(&mut Value),
) -> Result<(), Fault> {
    let mut stored = serde_json::to_value(sketch.graph.plan(options).unwrap()).unwrap();
    damage(&mut stored);
    check(&sketch.graph, &serde_json::from_value(stored).unwrap())
}

fn copy<'a>(plan: &'a mut Value, name: &str, number: usize) -> &'a mut Value {
    &mut plan["functions"][function(name).index()]["copies"][number]
}

#[test]
fn each_kind_of_damage_is_named() {
    let (mut sketch, options) = (sketch(&LINES), Options::new());
    let g0 = sketch.call("g0");
    let mut fault =
        |damage: &dyn Fn(&mut Value)| damaged(&mut sketch, &options, damage).unwrap_err();
    let hint = |name| json!([{ "call": g0, "alloc_type": name }]);

    assert_eq!(
        fault(&|plan| copy(plan, "g", 0)["hints"] = hint("cold")),
        Fault::WrongHint(id(1), AllocType::Cold)
    );
    assert_eq!(
        fault(&|plan| copy(plan, "g", 0)["hints"] = hint("hot")),
        Fault::UnaskedHint(g0)
    );
    assert_eq!(
        fault(&|plan| copy(plan, "g", 1)["hints"] = json!([])),
        Fault::UnexplainedMiss(id(0))
    );
    assert_eq!(
        fault(&|plan| plan["outvoted"] = json!([1])),
        Fault::Outvoted(g0)
    );
    assert_eq!(
        fault(&|plan| plan["outvoted"] = json!([9])),
        Fault::UnknownContext(id(9))
    );
    for (field, value) in [("min_share", json!(0.0)), ("outvoted", json!([1, 1]))] {
        let found = fault(&|plan| plan[field] = value.clone());
        assert!(matches!(found, Fault::Damaged(_)), "{field}");
    }
    assert!(matches!(
        fault(&|plan| copy(plan, "m", 0)["routes"][0]["copy"] = json!(7)),
        Fault::Malformed(..)
    ));
    assert!(matches!(
        fault(&|plan| plan["functions"] = json!([])),
        Fault::Malformed(..)
    ));
}

#[test]
fn an_unlisted_path_into_a_cold_copy_is_refused() {
    let mut sketch = sketch(&["cold .. m0 f0", "not-cold m1 f1"]);
    let (m1, f0) = (sketch.call("m1"), sketch.call("f0"));
    let verdict = damaged(
        &mut sketch,
        &Options::new().unlisted(Unlisted::NotCold),
        |plan| {
            let routes = copy(plan, "m", 0)["routes"].as_array_mut().unwrap();
            routes.push(json!({ "call": m1, "callee": function("f"), "copy": 1 }));
        },
    );
    assert_eq!(verdict, Err(Fault::UnaskedHint(f0)));
}

#[test]
fn a_dropped_route_is_refused_exactly_when_it_changes_a_hint() {
    let mut refused = 0;
    for seed in 0..300 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let shape = Shape {
            functions: 8,
            contexts: 20,
            cycles: true,
            obstacles: false,
            entries: true,
            open: 0.0,
        };
        let mut graph = random_graph(rng, shape);
        let mut stored = serde_json::to_value(graph.plan(&Options::new()).unwrap()).unwrap();
        let copies = stored["functions"][rng.usize(..8)]["copies"]
            .as_array_mut()
            .unwrap();
        copies
            .iter_mut()
            .for_each(|copy| _ = copy["routes"].as_array_mut().unwrap().pop());
        let plan: Plan = serde_json::from_value(stored).unwrap();
        let intact = graph
            .contexts()
            .all(|(_, it)| run(graph.program(), &plan, it.frames(), 0) == it.alloc_type());
        assert_eq!(check(&graph, &plan).is_ok(), intact, "seed {seed}");
        refused += u32::from(!intact);
    }
    assert!(refused > 50);
}

#[test]
fn format_version_1_opens_and_a_newer_one_is_refused() {
    let stored = include_str!("../fixtures/plan-v1.json");
    let plan: Plan = serde_json::from_str(stored).unwrap();
    let sketch = sketch(&LINES);
    assert_eq!(check(&sketch.graph, &plan), Ok(()));
    assert_eq!(
        (sketch.hint(&plan, "m0 f0 g0"), plan.growth()),
        (AllocType::Cold, 20)
    );

    let newer = serde_json::from_str::<Plan>(&stored.replace("\"version\":1", "\"version\":2"));
    assert!(
        newer
            .unwrap_err()
            .to_string()
            .contains("plan format 2 is unknown")
    );
}

#[test]
fn every_field_and_value_of_format_version_1_is_kept() {
    let stored = include_str!("../fixtures/plan-v1-every-field.json");
    let plan: Plan = serde_json::from_str(stored).unwrap();
    assert_eq!(serde_json::to_string(&plan).unwrap(), stored.trim_end());
}
