; The parts of the probes that are simple in an executable. in_library.ll says what they are for.

define private i64 @heapsplit.index(i64 %granule) alwaysinline nounwind {
  ret i64 %granule
}

define private ptr @heapsplit.own_code() alwaysinline nounwind {
  ret ptr @heapsplit_record_code
}
