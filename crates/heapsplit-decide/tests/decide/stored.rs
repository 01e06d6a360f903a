//! Stored summaries and slices. Their fields have no names in the file, so these tests hold each
//! one to its meaning.

use std::sync::Arc;

use heapsplit_decide::{
    Annotations, Call, CallIndex, Digest, Function, FunctionIndex, Home, Import, Linkage, Location,
    Slice, Source, StoredError, Summary, Target,
};
use heapsplit_graph::AllocType::{self, Cold, LongLived};

const SUMMARY: &[u8] = include_bytes!("../fixtures/every-field-v1.summary");
const SLICE: &[u8] = include_bytes!("../fixtures/every-field-v1.slice");

/// What the fixture was made from. Each flag is set on some item that has no other.
fn every_field() -> Summary {
    let mut summary = Summary::new("every field");
    summary.set_digest(Digest::of(b"module"));
    summary.set_hints_library_calls(true);
    summary.add_allocator("pool");
    summary.add_hintless_allocator("own", true);
    summary.add_settled_hint(Cold);
    let [header, file] = ["a.h", "a.c"].map(|it| summary.add_file("src", it));
    let source = summary.add_source(Source::new("_Z1f", 7).name("f").file(file));
    let outer = summary.add_location(Location::new(source, 8, 3));
    let inner = summary.add_location(Location::new(source, 9, 4).file(header).inlined_at(outer));
    for linkage in [
        Linkage::Local,
        Linkage::Exported,
        Linkage::Replaceable,
        Linkage::Interposable,
        Linkage::Hidden,
        Linkage::Preemptible,
    ] {
        summary.add_function(Function::new(format!("{linkage:?}"), 5).linkage(linkage));
    }
    summary.add_function(
        Function::new("naked", 1)
            .copyable(false)
            .obstacle("it is naked"),
    );
    let caller = summary.add_function(
        Function::new("_Z1f", 300)
            .address_taken(true)
            .source(source),
    );
    summary.add_alias("g", caller);
    let pool = Target::Import(summary.add_import(Import::new("pool").address_taken(true)));
    let mut annotations = Annotations::new();
    for (&alloc_type, id) in AllocType::ALL[..5].iter().zip(10..) {
        annotations.add(&[u64::MAX, id], alloc_type, 64 * id);
    }
    let (annotations, call) = (Arc::new(annotations), |target| Call::new(caller, target));
    for call in [
        call(Target::Function(caller)).at(inner).comes_last(true),
        call(Target::Opaque).marked_tail(true),
        call(Target::Pointer).seen_targets(vec![1, 2], true),
        call(pool).may_call_back(true),
        call(pool).drops_hint(true),
        call(pool).annotations(Arc::clone(&annotations)),
        call(pool).annotations(annotations).stack_ids(&[u64::MAX]),
    ] {
        summary.add_call(call);
    }
    summary
}

#[test]
fn summary_format_1_opens_whole() {
    let stored = Summary::from_bytes(SUMMARY).unwrap();
    assert_eq!(format!("{stored:#?}"), format!("{:#?}", every_field()));
    // This also shows that the two calls still share their annotations.
    assert_eq!(stored.to_bytes(), every_field().to_bytes());
}

#[test]
fn slice_format_1_opens_whole() {
    let slice = Slice::from_bytes(SLICE).unwrap();
    let (call, function) = (CallIndex::new, FunctionIndex::new);
    assert_eq!(
        (slice.digest(), slice.counts()),
        (Digest::of(b"module"), (2, 4))
    );
    assert!(!slice.is_of_profile() && slice.program_has_hints());
    assert!(!slice.program_hints_library_calls());
    assert_eq!(slice.hintless_allocators(), ["own"]);
    let allocations = slice
        .allocations()
        .iter()
        .map(|it| (it.call, it.ends_context));
    assert_eq!(
        Vec::from_iter(allocations),
        [(call(2), true), (call(3), false)]
    );

    let [outer, inner] = slice.changes() else {
        panic!("{slice:#?}")
    };
    assert_eq!([outer.function, inner.function], [0, 1].map(function));
    let names = outer.names.as_ref().unwrap();
    assert!(names.original.starts_with("outer.llvm.") && names.is_alias && !names.is_checked);
    assert_eq!(inner.names, None);
    let [names] = slice.outside() else {
        panic!("{slice:#?}")
    };
    assert!(names.stem.starts_with("far.llvm.") && names.is_alias && names.is_checked);

    let ([original, copy], [_, hinting]) = (&outer.versions[..], &inner.versions[..]) else {
        panic!("{slice:#?}")
    };
    assert!(copy.is_shared && !original.is_shared && !hinting.is_shared);
    let redirects = copy
        .redirects
        .iter()
        .map(|it| (it.call, it.callee, it.copy));
    assert_eq!(
        Vec::from_iter(redirects),
        [
            (call(0), Home::Here(function(1)), 1),
            (call(1), Home::Outside(0), 1)
        ]
    );
    assert_eq!(hinting.hints, [(call(2), LongLived)]);
}

#[test]
fn no_cut_and_no_changed_byte_goes_unnoticed() {
    type Read = fn(&[u8]) -> Option<StoredError>;
    let readers: [(_, Read); 2] = [
        (SUMMARY, |it| Summary::from_bytes(it).err()),
        (SLICE, |it| Slice::from_bytes(it).err()),
    ];
    for (whole, read) in readers {
        for at in 0..whole.len() {
            assert!(matches!(read(&whole[..at]), Some(StoredError::Damaged(_))));
            let mut changed = whole.to_vec();
            changed[at] ^= 1;
            assert!(read(&changed).is_some(), "byte {at}");
        }
    }
}
