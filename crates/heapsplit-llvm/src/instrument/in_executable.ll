; The parts of the probes that are simple in an executable. in_library.ll says what they are for.

define private i64 @heapsplit.index(i64 %granule) alwaysinline nounwind {
  ret i64 %granule
}

define private void @heapsplit.give(ptr %code, ptr %pointer) alwaysinline nounwind {
  call void @heapsplit_record_hand(ptr %code, ptr %pointer)
  ret void
}
