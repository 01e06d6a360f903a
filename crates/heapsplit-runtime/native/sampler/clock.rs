//! The run's clocks, as of the last look.

use core::sync::atomic::Ordering::Relaxed;

use rustix::time::ClockId;

use crate::base::sys;
use crate::memory;

/// An epoch ends once this fraction has been added to the bytes allocated, or to the work.
const EPOCH_BYTES_DIVISOR: u64 = 200;
const EPOCH_WORK_DIVISOR: u64 = 5;

#[derive(Clone, Copy, Default)]
pub struct Clock {
    /// The bytes that the samples so far stand for.
    pub bytes: u64,
    pub millis: u64,
    /// The program's CPU time in milliseconds. Unlike the time of day, it stands still while the
    /// program is idle, when even busy blocks go untouched.
    pub work: u64,
    /// Blocks that are freed in the last two epochs are a teardown's, and count as survivors.
    pub epoch: u64,
    epoch_bytes: u64,
    epoch_work: u64,
}

impl Clock {
    pub fn update(&mut self) {
        // The CPU time takes a system call, so it is read once in a tick of the kernel.
        let millis = sys::milliseconds();
        if core::mem::replace(&mut self.millis, millis) != millis {
            let own = memory::process().map_or(0, |it| it.own_micros.load(Relaxed) / 1000);
            let all = sys::milliseconds_on(ClockId::ProcessCPUTime);
            self.work = self.work.max(all.saturating_sub(own));
        }
        if self.bytes > self.epoch_bytes + self.epoch_bytes / EPOCH_BYTES_DIVISOR
            || self.work > self.epoch_work + self.epoch_work / EPOCH_WORK_DIVISOR
        {
            self.epoch += 1;
            (self.epoch_bytes, self.epoch_work) = (self.bytes, self.work);
        }
    }
}
