//! A cache of web responses on `lru`. Most requests only revalidate an entry by its tag; one in
//! twenty reads its headers and body, and a miss evicts another entry.

use std::num::NonZeroUsize;

use drivers::{arguments, skewed, word};
use fastrand::Rng;
use lru::LruCache;

struct Response {
    tag: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

fn fetch(rng: &mut Rng) -> Response {
    let tag = format!("{:032x}", rng.u128(..));
    let body = vec![rng.u8(..); rng.usize(20..400)];
    let header = |rank| (word(rank), format!("value {:x}", rng.u128(..)));
    let headers = (5000..5004).map(header).collect();
    Response { tag, headers, body }
}

fn main() {
    let (entries, mut rng) = arguments();
    let address = |id| format!("/articles/{}/index.html", word(id));
    let mut cache = LruCache::new(NonZeroUsize::new(entries as usize).expect("a size above 0"));
    for id in (0..entries).map(|it| it * 7919 % entries) {
        cache.put(address(id), fetch(&mut rng));
    }
    let mut sent = 0;
    for request in 0..entries * 8 {
        let address = address(skewed(&mut rng, entries * 5 / 4));
        let response = cache.get_or_insert(address, || fetch(&mut rng));
        let mut reply = response.tag.clone().into_bytes();
        if request % 20 == 0 {
            for (name, value) in &response.headers {
                reply.extend(name.bytes().chain(value.bytes()));
            }
            reply.extend(&response.body);
        }
        sent += reply.iter().map(|&it| u64::from(it)).sum::<u64>();
    }
    println!("checksum {sent}");
    // Like a service, it never takes its cache apart.
    std::mem::forget(cache);
}
