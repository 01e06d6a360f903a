//! A search service on `bm25`: indexes documents, then answers queries while more arrive.

use bm25::{Document, SearchEngineBuilder, Tokenizer};
use drivers::{arguments, text, word};

#[derive(Default)]
struct Spaces;

impl Tokenizer for Spaces {
    fn tokenize(&self, text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }
}

fn main() {
    let (documents, mut rng) = arguments();
    let mut engine = SearchEngineBuilder::<u64, u32, Spaces>::with_avgdl(30.0).build();
    for id in 0..documents {
        let length = rng.usize(10..50);
        engine.upsert(Document::new(id, text(&mut rng, length)));
    }
    let mut hits = 0;
    for request in 0..documents * 4 {
        let [first, second] = [(); 2].map(|()| word(rng.u64(2_000..200_000)));
        hits += engine.search(&format!("{first} {second}"), 3).len();
        if request % 50 == 0 {
            engine.upsert(Document::new(documents + request, text(&mut rng, 30)));
        }
    }
    println!("{hits} hits");
    // Like a service, it never takes its index apart.
    std::mem::forget(engine);
}
