
; jemalloc's and mimalloc's functions, written on top of the `malloc` family.

define private ptr @heapsplit.allocate(i64 %size, i64 %align, i1 %zeroed) nounwind {
start:
  %plain = icmp ule i64 %align, 8
  br i1 %plain, label %unaligned, label %aligned
unaligned:
  br i1 %zeroed, label %cleared, label %raw
cleared:
  %from_calloc = call ptr @calloc(i64 1, i64 %size)
  ret ptr %from_calloc
raw:
  %from_malloc = call ptr @malloc(i64 %size)
  ret ptr %from_malloc
aligned:
  %new = call ptr @aligned_alloc(i64 %align, i64 %size)
  %given = icmp ne ptr %new, null
  %dirty = and i1 %given, %zeroed
  br i1 %dirty, label %clear, label %done
clear:
  %same = call ptr @memset(ptr %new, i32 0, i64 %size)
  br label %done
done:
  ret ptr %new
}

define private ptr @heapsplit.resize(ptr %block, i64 %size, i64 %align, i1 %zeroed) nounwind {
start:
  %strict = icmp ugt i64 %align, 8
  %by_hand = or i1 %strict, %zeroed
  br i1 %by_hand, label %move, label %plain
plain:
  %resized = call ptr @realloc(ptr %block, i64 %size)
  ret ptr %resized
move:
  %new = call ptr @heapsplit.allocate(i64 %size, i64 %align, i1 %zeroed)
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %done, label %copy
copy:
  %old = call i64 @malloc_usable_size(ptr %block)
  %grows = icmp ult i64 %old, %size
  %kept = select i1 %grows, i64 %old, i64 %size
  %same = call ptr @memcpy(ptr %new, ptr %block, i64 %kept)
  call void @free(ptr %block)
  br label %done
done:
  ret ptr %new
}

; The low six bits of jemalloc's flags are the logarithm of the alignment, and the next asks for zeros.
define private i64 @heapsplit.alignment(i32 %flags) alwaysinline nounwind {
  %bits = and i32 %flags, 63
  %logarithm = zext i32 %bits to i64
  %align = shl i64 1, %logarithm
  ret i64 %align
}

define private i1 @heapsplit.wants_zeros(i32 %flags) alwaysinline nounwind {
  %bit = and i32 %flags, 64
  %zeroed = icmp ne i32 %bit, 0
  ret i1 %zeroed
}

define private ptr @heapsplit.as.mallocx(i64 %size, i32 %flags) alwaysinline nounwind {
  %align = call i64 @heapsplit.alignment(i32 %flags)
  %zeroed = call i1 @heapsplit.wants_zeros(i32 %flags)
  %new = call ptr @heapsplit.allocate(i64 %size, i64 %align, i1 %zeroed)
  ret ptr %new
}

define private ptr @heapsplit.as.rallocx(ptr %block, i64 %size, i32 %flags) alwaysinline nounwind {
  %align = call i64 @heapsplit.alignment(i32 %flags)
  %zeroed = call i1 @heapsplit.wants_zeros(i32 %flags)
  %new = call ptr @heapsplit.resize(ptr %block, i64 %size, i64 %align, i1 %zeroed)
  ret ptr %new
}

define private void @heapsplit.as.sdallocx(ptr %block, i64 %size, i32 %flags) alwaysinline nounwind {
  call void @free(ptr %block)
  ret void
}

define private ptr @heapsplit.as.mi_malloc_aligned(i64 %size, i64 %align) alwaysinline nounwind {
  %new = call ptr @heapsplit.allocate(i64 %size, i64 %align, i1 false)
  ret ptr %new
}

define private ptr @heapsplit.as.mi_zalloc_aligned(i64 %size, i64 %align) alwaysinline nounwind {
  %new = call ptr @heapsplit.allocate(i64 %size, i64 %align, i1 true)
  ret ptr %new
}

define private ptr @heapsplit.as.mi_realloc_aligned(ptr %block, i64 %size, i64 %align) alwaysinline nounwind {
  %new = call ptr @heapsplit.resize(ptr %block, i64 %size, i64 %align, i1 false)
  ret ptr %new
}
