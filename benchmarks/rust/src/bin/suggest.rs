//! Search suggestions on `simsearch`: indexes titles, then answers queries, half of them mistyped.

use drivers::{arguments, text, word};
use simsearch::Index;

const QUERIES: u64 = 64;

fn main() {
    let (titles, mut rng) = arguments();
    let mut index = Index::new();
    for id in 0..titles {
        let length = rng.usize(4..16);
        index.insert(id, &text(&mut rng, length));
    }
    let mut hits = 0;
    for request in 0..QUERIES {
        let mut query = word(rng.u64(2_000..200_000));
        if request % 2 == 0 {
            query.insert(rng.usize(1..query.len()), 'u');
        }
        hits += index.search(&query).len();
    }
    println!("{hits} hits");
    // Like a service, it never takes its index apart.
    std::mem::forget(index);
}
