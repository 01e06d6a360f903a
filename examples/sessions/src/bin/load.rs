//! Takes the service through peaks of sessions that expire, and then reads some documents.
//!
//! Usage: `load [SESSIONS] [PEAKS]`.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

const CLIENTS: usize = 8;
const BATCH: usize = 100;
const SESSIONS_PER_DOCUMENT: usize = 4;

/// The service may still be starting.
fn connect() -> io::Result<BufReader<UnixStream>> {
    let attempt = || UnixStream::connect("sessions.socket").map(BufReader::new);
    for _ in 0..300 {
        match attempt() {
            Ok(client) => return Ok(client),
            Err(_) => sleep(Duration::from_millis(100)),
        }
    }
    attempt()
}

/// Keeps every client busy with a batch at a time.
fn send(clients: &mut [BufReader<UnixStream>], requests: &[Value]) -> io::Result<()> {
    for round in requests.chunks(BATCH * CLIENTS) {
        for (client, batch) in clients.iter_mut().zip(round.chunks(BATCH)) {
            let lines: String = batch.iter().map(|it| format!("{it}\n")).collect();
            client.get_mut().write_all(lines.as_bytes())?;
        }
        for (client, batch) in clients.iter_mut().zip(round.chunks(BATCH)) {
            for _ in batch {
                if client.skip_until(b'\n')? == 0 {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
            }
        }
    }
    Ok(())
}

fn visit(number: usize) -> Vec<Value> {
    let text = |least: usize, spread: usize| "x".repeat(least + number * 7919 % spread);
    let (session, document) = (format!("s{number}"), number / SESSIONS_PER_DOCUMENT);
    let item = json!({"sku": text(8, 13), "count": 1});
    let cart = json!({"agent": text(20, 71), "items": [item, item]});
    let mut requests = vec![
        json!({"op": "login", "key": session, "cart": cart}),
        json!({"op": "cart", "key": session}),
    ];
    if number.is_multiple_of(SESSIONS_PER_DOCUMENT) {
        let body =
            json!({"title": text(10, 51), "text": text(20, 181), "by": {"name": text(8, 13)}});
        requests.push(json!({"op": "put", "key": format!("d{document}"), "body": body}));
    }
    requests
}

fn main() -> io::Result<()> {
    let number = |index| std::env::args().nth(index)?.parse().ok();
    let (sessions, peaks) = (number(1).unwrap_or(50_000), number(2).unwrap_or(1));
    let mut clients = (0..CLIENTS)
        .map(|_| connect())
        .collect::<io::Result<Vec<_>>>()?;
    let peak: Vec<_> = (0..sessions).flat_map(visit).collect();
    for _ in 0..peaks {
        send(&mut clients, &peak)?;
        send(&mut clients, &[json!({"op": "expire"})])?;
    }
    let read = |document| json!({"op": "get", "key": format!("d{document}")});
    let quiet: Vec<_> = (0..sessions / SESSIONS_PER_DOCUMENT).map(read).collect();
    send(&mut clients, &quiet)
}
