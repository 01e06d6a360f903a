//! An ad blocker on `adblock`: it compiles its lists, checks requests, and updates the lists once.

use adblock::Engine;
use adblock::lists::{FilterSet, ParseOptions};
use adblock::request::Request;
use drivers::{arguments, rest, skewed, word};
use fastrand::Rng;

fn host(rng: &mut Rng, size: u64) -> String {
    format!(
        "{}.{}.example",
        word(rng.u64(..64)),
        word(skewed(rng, size))
    )
}

fn rule(rng: &mut Rng, size: u64) -> String {
    let (host, name) = (host(rng, size), word(rng.u64(..size)));
    match rng.u8(..10) {
        0..4 => format!("||{name}.{host}^$third-party\n"),
        4 => format!("/{name}/*/banner^$image,domain={host}\n"),
        5 => format!("@@||{host}/{name}.js$script\n"),
        6..8 => format!("{host}##.{name}-advert\n"),
        _ => format!("###{name}-sponsor\n"),
    }
}

fn compile(rng: &mut Rng, size: u64) -> Engine {
    let mut lists = FilterSet::new(false);
    let text = (0..size).map(|_| rule(rng, size)).collect();
    lists.add_filter_list(text, ParseOptions::default());
    Engine::new_with_filter_set(lists)
}

fn serve(engine: &Engine, rng: &mut Rng, size: u64) -> usize {
    let mut is_blocked = || {
        let url = format!(
            "https://{}/{}/a/banner",
            host(rng, size),
            word(rng.u64(..size))
        );
        let page = format!("https://{}/", host(rng, size));
        let request = Request::new(&url, &page, "image", "GET").unwrap();
        engine.check_network_request(&request).should_block()
    };
    (0..size / 10).filter(|_| is_blocked()).count()
}

fn main() {
    let (size, mut rng) = arguments();
    let mut engine = compile(&mut rng, size);
    println!("{} blocked", serve(&engine, &mut rng, size));
    engine = compile(&mut rng, size);
    println!("{} blocked", serve(&engine, &mut rng, size));
    rest();
}
