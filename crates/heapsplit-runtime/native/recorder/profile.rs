//! Version 1 of the `heapsplit.profile` format, which `heapsplit-profile` defines. The recorder
//! reads it to add up runs, and because the program's table of call sites is such a profile.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use crate::blake3;

const HEADER: &[u8] = b"heapsplit.profile\0\x01";
const CHECKSUM_SIZE: usize = 8;
const MAX_SHARED_FRAMES: usize = 256;
const FIELD_COUNT: usize = 28;
/// The fields that count runs and their falls, and those that sum a context over the falls.
pub const RUN_FIELDS: Range<usize> = 21..23;
pub const FALL_FIELDS: Range<usize> = 23..28;

pub type Measures = [u64; FIELD_COUNT];

#[derive(Clone, Copy, Default)]
pub struct Frame<'a> {
    /// The function's GUID, the line offset, the column and the inline flag.
    key: [u64; 4],
    function_name: &'a [u8],
    /// The file and line.
    location: Option<(&'a [u8], u64)>,
}

#[derive(Default)]
pub struct Profile<'a> {
    flags: u64,
    frames: Vec<Frame<'a>>,
    frame_indexes: BTreeMap<[u64; 4], u32>,
    /// Each stack is outermost first, so that neighbours in the map share most of it.
    contexts: BTreeMap<Vec<u32>, Measures>,
}

impl<'a> Profile<'a> {
    /// The default frame stands for code outside the program.
    pub fn intern(&mut self, frame: Frame<'a>) -> u32 {
        *self.frame_indexes.entry(frame.key).or_insert_with(|| {
            self.frames.push(frame);
            self.frames.len() as u32 - 1
        })
    }

    pub fn add(&mut self, stack: &[u32], measures: &Measures) {
        match self.contexts.get_mut(stack) {
            Some(sums) => sums
                .iter_mut()
                .zip(measures)
                .for_each(|(sum, &it)| *sum = sum.saturating_add(it)),
            None => drop(self.contexts.insert(stack.to_vec(), *measures)),
        }
    }

    /// Adds a stored profile. Returns `None`, having added nothing, unless it is a sound one.
    pub fn merge(&mut self, data: &'a [u8]) -> Option<()> {
        let (body, checksum) = data.split_last_chunk::<CHECKSUM_SIZE>()?;
        (blake3::first_bytes(body) == *checksum).then_some(())?;
        read(data, |_, _| {})?;
        let mut stack = Vec::new();
        let flags = read(data, |frames, measures| {
            stack.clear();
            stack.extend(frames.iter().map(|&frame| self.intern(frame)));
            self.add(&stack, measures);
        })?;
        self.flags |= flags;
        Some(())
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer(HEADER.to_vec());
        out.number(self.flags);
        self.encode_frames(&mut out);
        out.count(FIELD_COUNT);
        (0..FIELD_COUNT).for_each(|field| out.count(field));
        out.count(self.contexts.len());
        let mut previous: &[u32] = &[];
        for (stack, measures) in &self.contexts {
            let pairs = stack.iter().zip(previous).take(MAX_SHARED_FRAMES);
            let shared = pairs.take_while(|(a, b)| a == b).count();
            out.count(shared);
            out.count(stack.len() - shared);
            stack[shared..]
                .iter()
                .rev()
                .for_each(|&frame| out.number(frame.into()));
            measures.iter().for_each(|&it| out.number(it));
            previous = stack;
        }
        let checksum = blake3::first_bytes(&out.0);
        out.0.extend(checksum);
        out.0
    }

    fn encode_frames(&self, out: &mut Writer) {
        let mut files: Vec<_> = self
            .frames
            .iter()
            .filter_map(|it| Some(it.location?.0))
            .collect();
        files.sort_unstable();
        files.dedup();
        out.count(files.len());
        files.iter().for_each(|file| out.text(file));
        let mut functions: Vec<_> = self
            .frames
            .iter()
            .map(|it| (it.key[0], it.function_name))
            .collect();
        functions.sort_unstable();
        functions.dedup_by_key(|it| it.0);
        out.count(functions.len());
        for (guid, name) in &functions {
            out.0.extend(guid.to_le_bytes());
            out.text(name);
        }
        out.count(self.frames.len());
        for frame in &self.frames {
            out.count(functions.partition_point(|it| it.0 < frame.key[0]));
            frame.key[1..].iter().for_each(|&it| out.number(it));
            match frame.location {
                Some((file, line)) => {
                    out.count(files.partition_point(|&it| it < file) + 1);
                    out.number(line);
                }
                None => out.number(0),
            }
        }
    }
}

/// Visits each context, with its stack outermost first, and returns the flags.
pub fn read<'a>(data: &'a [u8], mut visit: impl FnMut(&[Frame<'a>], &Measures)) -> Option<u64> {
    let mut reader = Reader(data.strip_prefix(HEADER)?);
    let flags = reader.number()?;
    let files = reader.list(Reader::text)?;
    let functions =
        reader.list(|it| Some((u64::from_le_bytes(it.take(8)?.try_into().ok()?), it.text()?)))?;
    let frames = reader.list(|it| {
        let (guid, function_name) = *functions.get(it.count()?)?;
        let key = [guid, it.number()?, it.number()?, it.number()?];
        let location = match it.count()?.checked_sub(1) {
            Some(file) => Some((*files.get(file)?, it.number()?)),
            None => None,
        };
        Some(Frame {
            key,
            function_name,
            location,
        })
    })?;
    let fields = reader.list(Reader::count)?;
    let mut stack = Vec::new();
    for _ in 0..reader.count()? {
        let shared = reader.count()?;
        stack.truncate(shared);
        for _ in 0..reader.count()? {
            stack.push(*frames.get(reader.count()?)?);
        }
        stack.get_mut(shared..)?.reverse();
        let mut measures = Measures::default();
        for &field in &fields {
            // A later release's field would be lost, so its profile is left alone.
            *measures.get_mut(field)? = reader.number()?;
        }
        visit(&stack, &measures);
    }
    Some(flags)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn number(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn count(&mut self) -> Option<usize> {
        self.number().map(|it| it as usize)
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, mut value: u64) {
        while value > 0x7f {
            self.0.push(0x80 | value as u8);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    fn text(&mut self, text: &[u8]) {
        self.count(text.len());
        self.0.extend(text);
    }
}
