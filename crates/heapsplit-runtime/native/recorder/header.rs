//! What the recorder keeps in front of each block.

use core::ptr::with_exposed_provenance_mut;
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

use crate::common::NATURAL_ALIGNMENT;

const SEAL: usize = 0x6865_6170_73a7_1c39;
const SIZE_BITS: u32 = 40;

/// How many forks lie between the first process and this one.
static GENERATION: AtomicU8 = AtomicU8::new(0);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Header {
    /// `SEAL` combined with the block's address while it is live, so that a copy does not pass.
    seal: usize,
    /// The context above the size.
    context_and_size: u64,
    pub birth_bytes: u64,
    /// Milliseconds, which wrap.
    birth_time: u32,
    /// The block starts two to this power of bytes into what mimalloc gave.
    pub offset_log: u8,
    generation: u8,
}

pub const HEADER_SIZE: usize = size_of::<Header>();

impl Header {
    /// `birth` has the clocks of bytes and of milliseconds.
    #[inline(always)]
    pub fn new(
        block: *mut u8,
        size: usize,
        context: u32,
        birth: (u64, u32),
        offset_log: u8,
    ) -> Self {
        Self {
            seal: SEAL ^ block.addr(),
            context_and_size: u64::from(context) << SIZE_BITS | size as u64,
            birth_bytes: birth.0,
            birth_time: birth.1,
            offset_log,
            generation: GENERATION.load(Relaxed),
        }
    }

    pub fn place(block: *mut u8) -> *mut Self {
        block.wrapping_sub(HEADER_SIZE).cast()
    }

    /// Ends a block's life.
    ///
    /// # Safety
    /// The block is live.
    #[inline(always)]
    pub unsafe fn take(block: *mut u8) -> Self {
        // SAFETY: a live block has a header.
        unsafe {
            (&raw mut (*Self::place(block)).seal).write_volatile(0);
            Self::place(block).read()
        }
    }

    /// The header of the live block that starts at an address, if there is one.
    ///
    /// # Safety
    /// The address is aligned, and the bytes before it can be read.
    #[inline(always)]
    pub unsafe fn find(address: usize) -> Option<Self> {
        let place = Self::place(with_exposed_provenance_mut(address));
        // SAFETY: any bits make a header.
        unsafe {
            ((&raw const (*place).seal).read_volatile() == SEAL ^ address)
                .then(|| place.read_volatile())
        }
    }

    pub fn size(&self) -> usize {
        (self.context_and_size % (1 << SIZE_BITS)) as usize
    }

    pub fn context(&self) -> usize {
        (self.context_and_size >> SIZE_BITS) as usize
    }

    pub fn age_in_millis(&self, now: u32) -> u64 {
        now.wrapping_sub(self.birth_time).into()
    }

    /// What was asked of mimalloc for it.
    pub fn footprint(&self) -> usize {
        (self.size().max(1) + (1 << self.offset_log)).next_multiple_of(NATURAL_ALIGNMENT)
    }

    /// Whether it was born before the clock of bytes reached `limit`. A `fork` restarts that clock.
    #[inline(always)]
    pub fn is_born_below(&self, limit: u64) -> bool {
        (if self.is_inherited() {
            0
        } else {
            self.birth_bytes
        }) < limit
    }

    pub fn is_inherited(&self) -> bool {
        self.generation != GENERATION.load(Relaxed)
    }
}

pub fn has_inherited() -> bool {
    GENERATION.load(Relaxed) > 0
}

pub fn disown() {
    GENERATION.fetch_add(1, Relaxed);
}
