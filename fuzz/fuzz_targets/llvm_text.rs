//! LLVM text through the whole job: scan, match, plan, write, and read the result again.

#![no_main]

use heapsplit_graph::{Options, Unlisted};
use heapsplit_llvm::{Allocators, Delivery, Matching, Module, verify};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok(module) = Module::parse(text) else {
        return;
    };
    let Ok(matching) = Matching::from_annotations(&module, &Allocators::new()) else {
        return;
    };
    if let Some(matching) = rematch_as_profile(&module, &matching) {
        rewrite(&module, matching, &Options::new(), Delivery::Runtime);
    }
    let options = match text.len() % 3 {
        0 => Options::new().unlisted(Unlisted::NotCold),
        1 => Options::new(),
        _ => Options::new().max_growth(20).min_share(0.6),
    };
    rewrite(&module, matching, &options, Delivery::HotColdNew);
});

fn rewrite(module: &Module<'_>, mut matching: Matching, options: &Options, delivery: Delivery) {
    let plan = matching.graph_mut().plan(options);
    let plan = plan.expect("every plan passes the checker");
    for node in matching.graph().nodes() {
        module.locations(matching.sites(), node.call());
    }
    let mut out = Vec::new();
    let written = module.write(matching.sites(), &plan, delivery, &mut out);
    // Only the runtime's delivery may refuse a module, if that is already tied to a runtime.
    assert!(written.is_ok() || delivery == Delivery::Runtime);
    // The scanner lets much pass that LLVM would not, so the result need not be sound.
    if let Ok(rewritten) = Module::parse(&out) {
        _ = verify(module, &matching, &rewritten);
    }
}

/// Turns the annotated contexts into a profile. Its lines are not offsets, so it is a stale one.
fn rematch_as_profile(module: &Module<'_>, annotated: &Matching) -> Option<Matching> {
    let mut yaml = String::from("---\nHeapProfileRecords:\n");
    let mut types = Vec::new();
    for (_, context) in annotated.graph().contexts().take(100) {
        types.push(context.alloc_type());
        yaml += "  - GUID: f\n    AllocSites:\n      - Callstack:\n";
        let calls = context.frames().iter().rev();
        for at in calls
            .flat_map(|&call| module.locations(annotated.sites(), call))
            .take(100)
        {
            yaml += &format!(
                "          - {{ Function: '{}', LineOffset: {}, Column: {}, IsInlineFrame: false }}\n",
                at.function,
                at.line % 100,
                at.column
            );
        }
        yaml += "        MemInfoBlock: { AllocCount: 1, TotalSize: 64 }\n";
    }
    let profile = heapsplit_profile::read((yaml + "...\n").as_bytes(), None).ok()?;
    Matching::from_profile(module, &Allocators::new(), &profile, &types).ok()
}
