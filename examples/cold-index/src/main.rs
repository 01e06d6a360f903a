//! An index whose keys are searched all the time, and whose payloads are hardly ever read.
//!
//! Both come from one helper and have like sizes, so a plain allocator interleaves them, and every
//! page holds a busy key. Usage: `cold-index [RECORDS]`.

use std::collections::BTreeMap;

const NOTES: usize = 7;
const LOOKUPS_PER_RECORD: u64 = 20;

#[inline(never)]
fn field(label: &str, id: u64) -> String {
    let mut text = String::with_capacity(64);
    text.push_str(&scramble(id).to_string());
    text.push_str(label);
    text
}

fn scramble(number: u64) -> u64 {
    number.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
}

fn main() {
    let records = std::env::args().nth(1).and_then(|it| it.parse().ok());
    let records: u64 = records.unwrap_or(100_000);

    let mut index = BTreeMap::new();
    let mut payloads = Vec::new();
    for id in 0..records {
        index.insert(field("/key", id), payloads.len());
        payloads.extend((0..NOTES).map(|_| field("/a note that is seldom read", id)));
    }

    let mut checksum = 0;
    for request in 0..records * LOOKUPS_PER_RECORD {
        let first_note = index[&field("/key", scramble(request) % records)];
        checksum += first_note;
        if request % 10_000 == 0 {
            checksum += payloads[first_note].bytes().map(usize::from).sum::<usize>();
        }
    }
    println!("{records} records, checksum {checksum}");
    // Like a service, it never takes its index apart.
    std::mem::forget((index, payloads));
}
