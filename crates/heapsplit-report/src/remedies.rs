//! Why a context misses its hint, and what to do about it, in words.

use heapsplit_decide::Cause;

pub(crate) fn cause_and_remedy(cause: Cause) -> (&'static str, &'static str) {
    match cause {
        Cause::Outside => (
            "allocated outside the module",
            "none for a standard library's own blocks; other code needs debug info and a place in the module, or `heapsplit clone --allocator`",
        ),
        Cause::Unmatched => (
            "frames fit no call of the module",
            "plan from a fresh profile of this source, with all of the program's modules",
        ),
        Cause::TooManyPaths => (
            "frames fit too many paths",
            "record with -fno-optimize-sibling-calls",
        ),
        Cause::Indistinguishable => (
            "same stack as memory of another type",
            "record deeper stacks, allocate the two from different calls, or lower --min-share",
        ),
        Cause::Uncopyable => (
            "a function on the way cannot be copied",
            "remove what blocks the copy, or allocate the two kinds from different calls below it",
        ),
        Cause::NotEditable => (
            "runs in a definition that the linker may replace",
            "link the program into one module and internalize it",
        ),
        Cause::OpaqueCall => (
            "a call on the way cannot be redirected",
            "call the function directly or through a plain pointer",
        ),
        Cause::CopyLimit => (
            "needs too many copies of one function",
            "in deep recursion, allocate the cold data from a call of its own",
        ),
        Cause::GrowthLimit => ("over the growth limit", "raise --max-growth"),
        Cause::NotLowered => (
            "only marked: lowering rewrites `new` expressions alone, and not if the module has its own operator new",
            "link heapsplit's own heaps, with `heapsplit cc`, which deliver every hint",
        ),
        Cause::OtherBinary => (
            "left to the link of the host or of a shared library",
            "link each of them with this profile",
        ),
        _ => ("for a cause that is not known here", "upgrade heapsplit"),
    }
}
