//! Finding the calling thread's stack from the unwind tables, which need no frame pointers.

use alloc::string::String;
use alloc::vec::Vec;
use core::arch::asm;
use core::ops::Range;

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Unwinder};

use crate::base::PAGE_SIZE;
use crate::modules::{Found, Module, is_readable};

const MAX_FRAMES: usize = 512;
/// framehop's cache has 509 places, and a miss costs as much as fifty hits.
const CACHES: usize = 4;

/// A call: its module's index, and an address within its instruction, as in that module's file.
pub type Call = (u32, u32);

#[derive(Default)]
pub struct Stacks {
    /// All that were ever on a stack.
    pub modules: Vec<Module>,
    /// Those that the unwinder knows, which do not overlap.
    loaded: Vec<usize>,
    unwinder: UnwinderX86_64<&'static [u8]>,
    caches: [CacheX86_64; CACHES],
    /// The last stack, innermost first.
    pub calls: Vec<Call>,
}

/// The registers of a function that has not returned yet: its place, its stack and its frame.
#[derive(Clone, Copy)]
pub struct Start(u64, u64, u64);

impl Start {
    #[inline(always)]
    pub fn here() -> Self {
        let (place, stack, frame);
        // SAFETY: this only reads registers.
        unsafe {
            asm!(
                "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
                out("rax") place, out("rcx") stack, out("rdx") frame,
                options(preserves_flags),
            );
        }
        Self(place, stack, frame)
    }
}

impl Stacks {
    /// Fills in `calls`, and says whether they reach the stack's end.
    pub fn capture(&mut self, Start(here, stack, frame): Start) -> bool {
        let mut registers = UnwindRegsX86_64::new(here, stack, frame);
        // Wrong tables, or a coroutine's first frame, can lead anywhere.
        let mut readable_page = stack as usize / PAGE_SIZE;
        let mut read = |address: u64| {
            let (address, page) = (address as usize, address as usize / PAGE_SIZE);
            if !address.is_multiple_of(8) || (page != readable_page && !is_readable(address)) {
                return Err(());
            }
            readable_page = page;
            // SAFETY: the page can be read, and it is no part of any value of ours.
            Ok(unsafe { (address as *const u64).read_volatile() })
        };

        self.calls.clear();
        // A preloaded sampler's frames are known by their module, and a linked one's by their names.
        let is_preloaded = Found::at(here as usize).is_some_and(|it| !it.is_program());
        let (mut place, mut own_module) = (FrameAddress::from_instruction_pointer(here), None);
        let (mut module, mut addresses) = (0, 0..0);
        while self.calls.len() < MAX_FRAMES {
            let address = place.address_for_lookup() as usize;
            if !addresses.contains(&address) {
                let Some(found) = self.module_at(address) else {
                    return false;
                };
                (module, addresses) = found;
            }
            if !is_preloaded || module != *own_module.get_or_insert(module) {
                let offset = address.wrapping_sub(self.modules[module].bias);
                self.calls.push((module as u32, offset as u32));
            }
            let cache = &mut self.caches[address / 8 % CACHES];
            match self
                .unwinder
                .unwind_frame(place, &mut registers, cache, &mut read)
            {
                Ok(caller) => match caller.and_then(FrameAddress::from_return_address) {
                    Some(caller) => place = caller,
                    None => return true,
                },
                Err(_) => return false,
            }
        }
        false
    }

    fn module_at(&mut self, address: usize) -> Option<(usize, Range<usize>)> {
        let found = Found::at(address)?;
        let known = self.loaded.iter().find(|&&it| self.modules[it].is(&found));
        let index = known.copied().unwrap_or_else(|| self.load(&found));
        Some((index, found.addresses[0]..found.addresses[1]))
    }

    fn load(&mut self, found: &Found) -> usize {
        // A plug-in may be opened and closed for ever.
        let index = self
            .modules
            .iter()
            .position(|it| it.is(found))
            .unwrap_or_else(|| {
                self.modules.push(Module::of(found));
                self.modules.len() - 1
            });
        let module = &self.modules[index];
        let Range { start, end } = module.addresses;
        self.loaded.retain(|&other| {
            let other = &self.modules[other].addresses;
            let is_gone = other.start < end && start < other.end;
            if is_gone {
                self.unwinder.remove_module(other.start as u64);
            }
            !is_gone
        });
        let range = |table: &[u8]| {
            let start = table.as_ptr().addr().wrapping_sub(module.bias) as u64;
            start..start + table.len() as u64
        };
        let [header, frames] = [0, 1].map(|at| module.unwind_tables.map(|it| it[at]));
        let sections = ExplicitModuleSectionInfo {
            eh_frame_hdr_svma: header.map(range),
            eh_frame_hdr: header,
            eh_frame_svma: frames.map(range),
            eh_frame: frames,
            ..Default::default()
        };
        let (addresses, bias) = (start as u64..end as u64, module.bias as u64);
        (self.unwinder).add_module(framehop::Module::new(
            String::new(),
            addresses,
            bias,
            sections,
        ));
        self.loaded.push(index);
        index
    }
}
