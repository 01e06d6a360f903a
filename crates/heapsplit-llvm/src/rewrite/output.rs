//! The buffer that a module is written through.

use std::io::{self, Write};

/// Small enough to stay in cache, large enough that writes are few.
const BUFFER_SIZE: usize = 256 << 10;

pub(super) struct Output<'w> {
    pub buffer: Vec<u8>,
    sink: &'w mut dyn Write,
}

impl<'w> Output<'w> {
    pub fn new(sink: &'w mut dyn Write) -> Self {
        let buffer = Vec::with_capacity(2 * BUFFER_SIZE);
        Self { buffer, sink }
    }

    pub fn copy(&mut self, text: &[u8]) -> io::Result<()> {
        text.chunks(BUFFER_SIZE).try_for_each(|chunk| {
            self.buffer.extend_from_slice(chunk);
            self.drain_if_full()
        })
    }

    /// The last line of a file may lack its newline.
    pub fn end_line(&mut self) {
        if self.buffer.last().is_some_and(|&last| last != b'\n') {
            self.buffer.push(b'\n');
        }
    }

    /// The last byte stays behind, to show whether a line is open.
    pub fn drain_if_full(&mut self) -> io::Result<()> {
        if self.buffer.len() >= BUFFER_SIZE {
            let end = self.buffer.len() - 1;
            self.sink.write_all(&self.buffer[..end])?;
            self.buffer.drain(..end);
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        self.sink.write_all(&self.buffer)
    }
}
