; The parts of the probes that differ in a shared library.

@heapsplit_record_mask = external constant i64
@heapsplit_library_code = external hidden constant [2 x ptr]

; A host with no recorder has no shadow. The mask is then 0, and one spare cell takes every access.
define private i64 @heapsplit.index(i64 %granule) alwaysinline nounwind {
  %mask = load i64, ptr @heapsplit_record_mask
  %index = and i64 %granule, %mask
  ret i64 %index
}

; The first and the last address of this binary's code.
define private ptr @heapsplit.own_code() alwaysinline nounwind {
  ret ptr @heapsplit_library_code
}
