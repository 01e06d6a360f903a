//! Clients for the servers in the benchmark of peaks. Each takes its server through a peak, and
//! then sends it light traffic.
//!
//! Usage: `load SIZE SEED SERVER PORT`, where `SERVER` is `redis`, `mini-redis` or `rumqttd`.

mod mqtt;
mod redis;

use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::thread::sleep;
use std::time::Duration;

/// The server may still be starting.
fn connect(port: u16) -> io::Result<TcpStream> {
    let attempt = || TcpStream::connect((Ipv4Addr::LOCALHOST, port));
    for _ in 0..300 {
        match attempt() {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
            Err(_) => sleep(Duration::from_millis(100)),
        }
    }
    attempt()
}

fn main() -> io::Result<()> {
    let (size, mut rng) = drivers::arguments();
    let word = |index| std::env::args().nth(index).unwrap_or_default();
    let port = word(4).parse().expect("usage: load SIZE SEED SERVER PORT");
    match word(3).as_str() {
        "redis" => redis::load_redis(port, size, &mut rng),
        "mini-redis" => redis::load_mini_redis(port, size, &mut rng),
        "rumqttd" => mqtt::load(port, size, &mut rng),
        other => panic!("there is no load for {other}"),
    }
}
