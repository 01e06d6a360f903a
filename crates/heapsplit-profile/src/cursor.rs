//! Checked little-endian reads. Each takes the name of what it reads, for the error.

use crate::Error;

#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    data: &'a [u8],
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self { data, offset: 0 }
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn remaining(&self) -> usize {
        self.data.len() - self.offset
    }

    #[cold]
    pub fn damaged(&self, problem: impl std::fmt::Display) -> Error {
        Error::damaged(self.offset, problem)
    }

    /// Reads an offset counted from `base`, and returns a cursor at that place.
    pub fn follow(&mut self, base: usize, what: &str) -> Result<Self, Error> {
        let place = self.offset;
        let target = self.u64(what)?.saturating_add(base as u64);
        match usize::try_from(target) {
            Ok(offset) if offset <= self.data.len() => Ok(Self {
                data: self.data,
                offset,
            }),
            _ => Err(Error::damaged(
                place,
                format_args!(
                    "{what} is put at byte {target}, past the end at byte {}",
                    self.data.len()
                ),
            )),
        }
    }

    /// Takes the next `length` bytes as a cursor that cannot read past them.
    pub fn section(&mut self, length: usize, what: &str) -> Result<Self, Error> {
        let offset = self.offset;
        self.bytes(length, what)?;
        Ok(Self {
            data: &self.data[..self.offset],
            offset,
        })
    }

    #[inline]
    pub fn bytes(&mut self, length: usize, what: &str) -> Result<&'a [u8], Error> {
        let Some(bytes) = self.data[self.offset..].get(..length) else {
            return Err(self.too_short(length, what));
        };
        self.offset += length;
        Ok(bytes)
    }

    #[cold]
    fn too_short(&self, length: usize, what: &str) -> Error {
        let left = self.remaining();
        self.damaged(format_args!(
            "{what} needs {length} bytes, but {left} remain"
        ))
    }

    #[inline]
    fn array<const N: usize>(&mut self, what: &str) -> Result<[u8; N], Error> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(N, what)?);
        Ok(array)
    }

    pub fn u8(&mut self, what: &str) -> Result<u8, Error> {
        self.array(what).map(u8::from_le_bytes)
    }

    pub fn u16(&mut self, what: &str) -> Result<u16, Error> {
        self.array(what).map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self, what: &str) -> Result<u32, Error> {
        self.array(what).map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self, what: &str) -> Result<u64, Error> {
        self.array(what).map(u64::from_le_bytes)
    }

    /// Reads a 64-bit count of items that take at least `item_size` bytes each.
    pub fn count(&mut self, item_size: usize, items: &str) -> Result<usize, Error> {
        let count = self.u64(items)?;
        self.fit(count, item_size, items)
    }

    /// Refuses a count that the rest of the data cannot hold, before anything is allocated.
    pub fn fit(&self, count: u64, item_size: usize, items: &str) -> Result<usize, Error> {
        let left = self.remaining();
        if count.saturating_mul(item_size as u64) > left as u64 {
            return Err(self.damaged(format_args!(
                "{count} {items} cannot fit in the {left} bytes that remain"
            )));
        }
        Ok(count as usize)
    }
}
