//! The heaps of a program built with heapsplit, and how many bytes each holds while it runs.
//!
//! The program also builds without heapsplit, and then has no figures.
//!
//! ```
//! use heapsplit_heaps::Heap;
//!
//! for heap in Heap::ALL {
//!     if let (Some(live), Some(resident)) = (heap.live_bytes(), heap.resident_bytes()) {
//!         println!("{}: {live} bytes live, {resident} resident", heap.name());
//!     }
//! }
//! assert_eq!(Heap::Cold.live_bytes(), None); // This is an ordinary build.
//! ```

#![no_std]

/// One of the heaps. Each has the number that `heapsplit.h` gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Heap {
    /// Ordinary memory, and all that has no hint.
    #[default]
    NotCold = 0,
    /// Kept for long and seldom touched.
    Cold = 1,
    /// Touched very often.
    Hot = 2,
    /// Outlives the temporaries, but not the run.
    MidLived = 3,
    /// Survives to the end of the run.
    LongLived = 4,
}

/// Calls a function of the runtime, if the program has one.
macro_rules! ask {
    ($function:literal, $heap:expr) => {{
        #[cfg(all(target_arch = "x86_64", target_os = "linux", not(miri)))]
        #[allow(unsafe_code, reason = "stable Rust has no other weak linkage")]
        // SAFETY: the linker stores null or the function, which `heapsplit.h` declares with this type.
        let function: Option<extern "C" fn(u32) -> usize> = unsafe {
            let address: *const ();
            core::arch::asm!(
                concat!(".weak ", $function),
                concat!("mov {0}, qword ptr [rip + ", $function, "@GOTPCREL]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags),
            );
            core::mem::transmute::<*const (), Option<extern "C" fn(u32) -> usize>>(address)
        };
        #[cfg(not(all(target_arch = "x86_64", target_os = "linux", not(miri))))]
        let function: Option<extern "C" fn(u32) -> usize> = None;
        function.map(|it| it($heap as u32))
    }};
}

impl Heap {
    /// Every heap, in order of number.
    pub const ALL: &[Self] = &[
        Self::NotCold,
        Self::Cold,
        Self::Hot,
        Self::MidLived,
        Self::LongLived,
    ];

    /// The name that reports and metrics use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NotCold => "not-cold",
            Self::Cold => "cold",
            Self::Hot => "hot",
            Self::MidLived => "mid-lived",
            Self::LongLived => "long-lived",
        }
    }

    /// The heap with this [name](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name() == name)
    }

    /// The bytes in blocks that have not been freed, each rounded up to its size class. It is `None`
    /// in a build without heapsplit.
    pub fn live_bytes(self) -> Option<usize> {
        ask!("heapsplit_live_bytes", self)
    }

    /// The bytes of the heap's pages that are in memory, with the free space on them. It is `None`
    /// in a build without heapsplit.
    pub fn resident_bytes(self) -> Option<usize> {
        ask!("heapsplit_resident_bytes", self)
    }
}
