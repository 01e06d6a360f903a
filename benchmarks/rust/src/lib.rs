//! Seeded input for the drivers. Each takes a size and a seed as its arguments.

use fastrand::Rng;

/// The size and the generator that the arguments ask for.
pub fn arguments() -> (u64, Rng) {
    let number = |index| std::env::args().nth(index)?.parse().ok();
    let (size, seed) = number(1).zip(number(2)).expect("usage: DRIVER SIZE SEED");
    (size, Rng::with_seed(seed))
}

/// A number below `limit`, the small ones far more often, as with words and requests.
pub fn skewed(rng: &mut Rng, limit: u64) -> u64 {
    ((limit as f64).powf(rng.f64()) as u64).saturating_sub(1)
}

/// The word of this rank in a made-up language.
pub fn word(mut rank: u64) -> String {
    let mut word = String::new();
    loop {
        word.push(char::from(b"bcdfghklmnprstvz"[(rank % 16) as usize]));
        word.push(char::from(b"aeio"[(rank / 16 % 4) as usize]));
        rank /= 64;
        if rank == 0 {
            return word;
        }
    }
}

/// Text of so many words.
pub fn text(rng: &mut Rng, words: usize) -> String {
    let words: Vec<_> = (0..words).map(|_| word(skewed(rng, 200_000))).collect();
    words.join(" ")
}

/// Says that the work is done, and idles for long enough to be measured.
pub fn rest() {
    println!("resting");
    std::thread::sleep(std::time::Duration::from_secs(4));
}
