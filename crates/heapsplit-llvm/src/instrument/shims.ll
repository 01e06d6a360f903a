; What calls to Rust's allocator shims go to. These are inlined, so a call passes the runtime only
; what that needs, and an alignment that is known costs no test.

declare hidden ptr @heapsplit_rust_alloc(i64, i64, i64) nounwind
declare hidden ptr @heapsplit_rust_alloc_unaligned(i64, i64) nounwind
declare hidden ptr @heapsplit_rust_alloc_zeroed(i64, i64, i64) nounwind
declare hidden ptr @heapsplit_rust_realloc(ptr, i64, i64, i64, i64) nounwind
declare hidden void @heapsplit_rust_dealloc(ptr) nounwind

define private ptr @heapsplit.alloc(i64 %size, i64 %align, i64 %heap) alwaysinline nounwind {
  %is_small = icmp ule i64 %align, 8
  br i1 %is_small, label %unaligned, label %aligned
unaligned:
  %any = tail call ptr @heapsplit_rust_alloc_unaligned(i64 %size, i64 %heap)
  ret ptr %any
aligned:
  %new = tail call ptr @heapsplit_rust_alloc(i64 %size, i64 %align, i64 %heap)
  ret ptr %new
}

define private void @heapsplit.dealloc(ptr %block, i64 %size, i64 %align) alwaysinline nounwind {
  tail call void @heapsplit_rust_dealloc(ptr %block)
  ret void
}
