//! Sessions that go, beside a catalogue that stays, in Redis's protocol.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::os::linux::net::TcpStreamExt;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

const BATCH: usize = 200;
/// Long enough for a server to expire all that is due.
const EXPIRY: Duration = Duration::from_secs(3);

/// Sends commands in batches.
struct Client {
    stream: BufReader<TcpStream>,
    unsent: Vec<u8>,
    unanswered: usize,
}

impl Client {
    fn new(port: u16) -> io::Result<Self> {
        Ok(Self {
            stream: BufReader::new(crate::connect(port)?),
            unsent: Vec::new(),
            unanswered: 0,
        })
    }

    /// `command` is words with a space between them.
    fn send(&mut self, command: &str) -> io::Result<()> {
        write!(self.unsent, "*{}\r\n", command.split(' ').count())?;
        for word in command.split(' ') {
            write!(self.unsent, "${}\r\n{word}\r\n", word.len())?;
        }
        self.count_command()
    }

    fn count_command(&mut self) -> io::Result<()> {
        self.unanswered += 1;
        match self.unanswered {
            BATCH => self.flush(),
            _ => Ok(()),
        }
    }

    /// mini-redis takes the time only as a number of the protocol's own.
    fn set_expiring(&mut self, key: &str, value: &str, life: Duration) -> io::Result<()> {
        write!(self.unsent, "*5\r\n+SET\r\n+{key}\r\n")?;
        write!(self.unsent, "${}\r\n{value}\r\n", value.len())?;
        write!(self.unsent, "+PX\r\n:{}\r\n", life.as_millis())?;
        self.count_command()
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.get_mut().write_all(&self.unsent)?;
        self.unsent.clear();
        for _ in 0..std::mem::take(&mut self.unanswered) {
            // mini-redis holds back its next reply until this one is acknowledged.
            if self.stream.buffer().is_empty() {
                self.stream.get_ref().set_quickack(true)?;
            }
            let mut reply = String::new();
            self.stream.read_line(&mut reply)?;
            match reply.as_bytes() {
                [] | [b'-', ..] => return Err(io::Error::other(format!("bad reply `{reply}`"))),
                [b'$', b'0'..=b'9', ..] => _ = self.stream.skip_until(b'\n')?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads and rewrites a few hot keys.
    fn serve(&mut self, requests: u64, keys: u64, rng: &mut Rng) -> io::Result<()> {
        for number in 0..requests {
            let key = rng.u64(..keys.max(1));
            match number % 5 {
                0 => self.send(&format!("SET hot:{key} {}", text(rng, 100..500)))?,
                _ => self.send(&format!("GET hot:{key}"))?,
            }
        }
        self.flush()
    }
}

fn text(rng: &mut Rng, length: Range<usize>) -> String {
    "x".repeat(rng.usize(length))
}

/// The catalogue is in hashes and sorted sets. Half of the sessions are deleted, and half expire.
pub fn load_redis(port: u16, sessions: u64, rng: &mut Rng) -> io::Result<()> {
    let mut client = Client::new(port)?;
    for n in 0..sessions {
        client.send(&format!("SET session:{n} {}", text(rng, 100..500)))?;
        let (short, long) = (text(rng, 20..60), text(rng, 100..500));
        match n % 10 {
            0 => client.send(&format!(
                "HSET item:{n} title {short} maker {short} size {short}"
            ))?,
            1 => client.send(&format!("ZADD rank:{} {} {n}:{short}", n % 7, rng.f64()))?,
            2 => client.send(&format!("HSET page:{} {n} {long}", n % 5))?,
            3 if n % 100 == 3 => client.send(&format!("SET hot:{} {long}", n / 100))?,
            _ => {}
        }
    }
    client.serve(sessions / 2, sessions / 100, rng)?;
    for n in 0..sessions {
        match n % 2 {
            0 => client.send(&format!("DEL session:{n}"))?,
            _ => client.send(&format!("PEXPIRE session:{n} 200"))?,
        }
    }
    client.flush()?;
    sleep(EXPIRY);
    client.serve(sessions, sessions / 100, rng)
}

/// It has only `SET` to store with, and no `DEL`. So a session is ended by setting it to expire.
pub fn load_mini_redis(port: u16, sessions: u64, rng: &mut Rng) -> io::Result<()> {
    let mut client = Client::new(port)?;
    for n in 0..sessions {
        client.send(&format!("SET session:{n} {}", text(rng, 100..500)))?;
        if n % 10 == 0 {
            client.send(&format!("SET item:{n} {}", text(rng, 100..500)))?;
        }
    }
    for n in 0..sessions {
        client.set_expiring(&format!("session:{n}"), "gone", Duration::from_millis(200))?;
    }
    client.flush()?;
    sleep(EXPIRY);
    client.serve(sessions / 4, sessions / 100, rng)
}
