
; What instrumented code does at each event. The recorder in heapsplit-runtime defines the rest.

; The first free slot of the stack of call sites, the last slot, and the steps until the next report.
%heapsplit.thread = type { ptr, ptr, i64 }
@heapsplit_record_thread = external dso_local thread_local(localexec) global %heapsplit.thread
@heapsplit_record_shadow = external dso_local constant ptr
@heapsplit_record_window = external dso_local global i64
@heapsplit_record_code = external dso_local global [2 x ptr]

declare dso_local ptr @heapsplit_record_slot() cold nounwind
declare dso_local void @heapsplit_record_work() cold nounwind
declare dso_local void @heapsplit_record_range(ptr, i64) nounwind
declare dso_local void @heapsplit_record_finish() nounwind
declare dso_local i32 @heapsplit_record_sigaction(i32, ptr, ptr) nounwind
declare dso_local ptr @heapsplit_record_signal(i32, ptr, ptr) nounwind
declare dso_local void @heapsplit_record_hand(ptr, ptr) nounwind
declare dso_local void @heapsplit_record_transfer(ptr, i64, i64) nounwind
declare dso_local void @heapsplit_record_vectors(ptr, i32) nounwind
declare dso_local void @heapsplit_record_message(ptr) nounwind

; A function keeps one slot for all its calls, so unwinding and longjmp need no repair.
define private ptr @heapsplit.enter() alwaysinline nounwind {
start:
  %top = load volatile ptr, ptr @heapsplit_record_thread
  %limit = load ptr, ptr getelementptr (%heapsplit.thread, ptr @heapsplit_record_thread, i32 0, i32 1)
  %fits = icmp ult ptr %top, %limit
  br i1 %fits, label %done, label %ask
ask:
  %given = call ptr @heapsplit_record_slot()
  br label %done
done:
  %slot = phi ptr [ %top, %start ], [ %given, %ask ]
  ret ptr %slot
}

; Each module counts its sites from 1, and the recorder says how many come before them.
define private void @heapsplit.call(ptr %slot, i64 %site) alwaysinline nounwind {
  %before = load i64, ptr @heapsplit.sites
  %number = add i64 %before, %site
  store volatile i64 %number, ptr %slot
  %top = getelementptr i64, ptr %slot, i64 1
  store volatile ptr %top, ptr @heapsplit_record_thread
  ret void
}

; A tail call that may be one of an endless chain. The top four bits of a site count those in a
; row. After fifteen the stack stops growing, and the caller's slot gets the context for a cut.
define private void @heapsplit.jump(ptr %slot, i64 %site) alwaysinline nounwind {
start:
  %callers = getelementptr i64, ptr %slot, i64 -1
  %word = load volatile i64, ptr %callers
  %row = and i64 %word, u0xF0000000
  %full = icmp eq i64 %row, u0xF0000000
  br i1 %full, label %cut, label %push
cut:
  store volatile i64 u0x1F0000000, ptr %callers
  call void @heapsplit.leave(ptr %slot)
  ret void
push:
  %longer = add i64 %row, u0x10000000
  %marked = or i64 %site, %longer
  call void @heapsplit.call(ptr %slot, i64 %marked)
  ret void
}

; Notes that `code` is given a pointer, if that code is in a library.
define private void @heapsplit.hand(ptr %code, ptr %pointer) alwaysinline nounwind {
start:
  %first = load ptr, ptr @heapsplit_record_code
  %last = load ptr, ptr getelementptr (ptr, ptr @heapsplit_record_code, i64 1)
  %below = icmp ult ptr %code, %first
  %above = icmp ugt ptr %code, %last
  %outside = or i1 %below, %above
  br i1 %outside, label %mark, label %done
mark:
  %frozen = freeze ptr %pointer
  call void @heapsplit_record_hand(ptr %code, ptr %frozen)
  br label %done
done:
  ret void
}

; Notes that `code`, which is in none of the modules, is given a pointer. The recorder takes all of
; this binary for probed, so machine code that was linked into it goes by the name of null.
define private void @heapsplit.give(ptr %code, ptr %pointer) alwaysinline nounwind {
  %bounds = call ptr @heapsplit.own_code()
  %second = getelementptr ptr, ptr %bounds, i64 1
  %first = load ptr, ptr %bounds
  %last = load ptr, ptr %second
  %below = icmp ult ptr %code, %first
  %above = icmp ugt ptr %code, %last
  %outside = or i1 %below, %above
  %named = select i1 %outside, ptr %code, ptr null
  call void @heapsplit_record_hand(ptr %named, ptr %pointer)
  ret void
}

define private void @heapsplit.leave(ptr %slot) alwaysinline nounwind {
  store volatile ptr %slot, ptr @heapsplit_record_thread
  ret void
}

define private void @heapsplit.step() alwaysinline nounwind {
  %before = load i64, ptr getelementptr (%heapsplit.thread, ptr @heapsplit_record_thread, i32 0, i32 2)
  %left = add i64 %before, -1
  store i64 %left, ptr getelementptr (%heapsplit.thread, ptr @heapsplit_record_thread, i32 0, i32 2)
  %spent = icmp slt i64 %left, 0
  br i1 %spent, label %report, label %done
report:
  call void @heapsplit_record_work()
  br label %done
done:
  ret void
}

; Bits 4 to 43 of the address pick the cell.
define private void @heapsplit.touch(ptr %pointer, i64 %accesses) alwaysinline nounwind {
  %address = ptrtoint ptr %pointer to i64
  %wrapped = shl i64 %address, 20
  %granule = lshr i64 %wrapped, 24
  %index = call i64 @heapsplit.index(i64 %granule)
  %shadow = load ptr, ptr @heapsplit_record_shadow, !invariant.load !{}
  %cell = getelementptr i64, ptr %shadow, i64 %index
  %window = load i64, ptr @heapsplit_record_window
  %before = load i64, ptr %cell
  %counted = add i64 %before, %accesses
  %marked = or i64 %counted, %window
  store i64 %marked, ptr %cell
  ret void
}
