; The parts of the probes that differ in a shared library.

@heapsplit_record_mask = external constant i64
@heapsplit_library_code = external hidden constant [2 x ptr]

; A host with no recorder has no shadow. The mask is then 0, and one spare cell takes every access.
define private i64 @heapsplit.index(i64 %granule) alwaysinline nounwind {
  %mask = load i64, ptr @heapsplit_record_mask
  %index = and i64 %granule, %mask
  ret i64 %index
}

; Notes that `code`, which is in none of the modules, is given a pointer. The recorder takes all of
; this library for probed, so machine code that was linked into it goes by the name of null.
define private void @heapsplit.give(ptr %code, ptr %pointer) alwaysinline nounwind {
  %first = load ptr, ptr @heapsplit_library_code
  %last = load ptr, ptr getelementptr (ptr, ptr @heapsplit_library_code, i64 1)
  %below = icmp ult ptr %code, %first
  %above = icmp ugt ptr %code, %last
  %outside = or i1 %below, %above
  %named = select i1 %outside, ptr %code, ptr null
  call void @heapsplit_record_hand(ptr %named, ptr %pointer)
  ret void
}
