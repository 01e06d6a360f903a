//! The sampler's own files: stored profiles whose frames are still addresses.

use crate::address::{Address, Module};
use crate::stacks::Calls;
use crate::{Error, Profile, ProfileBuilder, Symbols};

pub(super) fn resolve(raw: &Profile, symbols: &mut Symbols<'_>) -> Result<Profile, Error> {
    let module = |label: &str| {
        let (build_id, path) = label.split_once(' ').unwrap_or_default();
        Module {
            path: path.to_owned(),
            build_id: build_id.to_owned(),
        }
    };
    let modules: rustc_hash::FxHashMap<_, _> =
        (raw.names.iter().map(|(id, label)| (*id, module(label)))).collect();
    let nameless = Module::default();
    let calls = raw.frames().iter().map(|frame| {
        let module = modules.get(&frame.function).unwrap_or(&nameless);
        (module, Address::Virtual(frame.line_offset.into()))
    });
    let mut builder = ProfileBuilder::new();
    let calls = Calls::look_up(&mut builder, symbols, &calls.collect::<Vec<_>>())?;
    for context in raw.contexts() {
        let stack = calls.stack(&mut builder, context.stack());
        builder.add(&stack, &context.measures());
    }
    Ok(Profile {
        timeline: raw.timeline.clone(),
        ..builder.finish()
    })
}
