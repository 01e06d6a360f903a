//! A fleet of devices on MQTT 3.1.1. All come online and leave a retained status; most then leave.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

const CONNECT: u8 = 0x10;
/// To be acknowledged, and retained.
const PUBLISH: u8 = 0x33;
const SUBSCRIBE: u8 = 0x82;
const DISCONNECT: u8 = 0xe0;
const PACKET_ID: [u8; 2] = [0, 1];
const DEVICES_PER_STAYER: u64 = 20;
const REPORTS: usize = 50;

struct Device {
    name: String,
    stream: TcpStream,
}

fn counted(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

impl Device {
    fn connect(port: u16, name: String) -> io::Result<Self> {
        let stream = crate::connect(port)?;
        let mut device = Self { name, stream };
        // Version 4, a clean session, and ten minutes between signs of life.
        let settings = [4, 2, 2, 88];
        let (id, topic) = (
            counted(&device.name),
            counted(&format!("orders/{}", device.name)),
        );
        device.ask(CONNECT, &[&counted("MQTT"), &settings[..], &id].concat())?;
        device.ask(SUBSCRIBE, &[&PACKET_ID, &topic[..], &[0]].concat())?;
        Ok(device)
    }

    fn report(&mut self, rng: &mut Rng) -> io::Result<()> {
        let topic = counted(&format!("status/{}", self.name));
        let status = vec![b'x'; rng.usize(100..500)];
        self.ask(PUBLISH, &[&topic[..], &PACKET_ID, &status].concat())
    }

    /// Sends a packet of under 16 KiB, and reads the short one that acknowledges it.
    fn ask(&mut self, kind: u8, body: &[u8]) -> io::Result<()> {
        let header = match body.len() {
            length @ ..128 => vec![kind, length as u8],
            length => vec![kind, length as u8 | 128, (length / 128) as u8],
        };
        self.stream.write_all(&[&header, body].concat())?;
        let mut reply = [0; 2];
        self.stream.read_exact(&mut reply)?;
        self.stream.read_exact(&mut vec![0; reply[1].into()])
    }
}

pub fn load(port: u16, devices: u64, rng: &mut Rng) -> io::Result<()> {
    let (mut staying, mut leaving) = (Vec::new(), Vec::new());
    for number in 0..devices {
        let mut device = Device::connect(port, format!("device{number}"))?;
        device.report(rng)?;
        match number % DEVICES_PER_STAYER {
            0 => staying.push(device),
            _ => leaving.push(device),
        }
    }
    for mut device in leaving {
        device.stream.write_all(&[DISCONNECT, 0])?;
    }
    sleep(Duration::from_secs(1));
    (0..REPORTS).try_for_each(|_| staying.iter_mut().try_for_each(|it| it.report(rng)))
}
