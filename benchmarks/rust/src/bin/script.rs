//! A service scripted in Tcl, on the `molt` interpreter: it opens accounts, then takes payments,
//! and keeps a history that nothing reads.

use drivers::{arguments, skewed, text};
use molt::Interp;

const PROCEDURES: &str = r#"
proc open {id owner address notes} {
    global balance details
    set balance($id) 0
    set details($id) [dict create owner $owner address $address notes $notes]
}
proc pay {id amount} {
    global balance history
    incr balance($id) $amount
    if {$amount > 900} { lappend history($id) "paid $amount" }
    return $balance($id)
}
"#;

fn main() {
    let (accounts, mut rng) = arguments();
    let mut interpreter = Interp::new();
    let mut run = |script: &str| interpreter.eval(script).expect("a valid script");
    run(PROCEDURES);
    for id in 0..accounts {
        let [owner, address, notes] = [2, 6, 60].map(|words| text(&mut rng, words));
        run(&format!("open {id} {{{owner}}} {{{address}}} {{{notes}}}"));
    }
    let mut checksum = 0;
    for _ in 0..accounts * 12 {
        let id = skewed(&mut rng, accounts) * 7919 % accounts;
        let balance = run(&format!("pay {id} {}", rng.u32(1..1000)));
        checksum ^= balance.as_int().expect("a number");
    }
    println!("checksum {checksum}");
    // Like a service, it never takes its state apart.
    std::mem::forget(interpreter);
}
