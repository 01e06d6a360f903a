$guarded = comdat any
$merged = comdat any
$"kept one" = comdat nodeduplicate
@kept = internal global i8 0, comdat($"kept one")
@guard = internal global i8 0, comdat($guarded)
@labels = global ptr blockaddress(@jumps, %there)
@"odd name.memprof.1" = global i8 0

define weak void @interposable() {
  ret void
}

define linkonce_odr void @guarded() comdat {
  store i8 1, ptr @guard
  ret void
}

define void @jumps() {
  br label %there
there:
  ret void
}

define void @bare() naked {
  unreachable
}

define void @coroutine() #0 {
  ret void
}

define void @named_label() {
  call void asm sideeffect "nop\0Ahere: nop", ""()
  ret void
}

define void @numeric_label() {
  call void asm sideeffect "1: nop\0Ahere${:uid}: mov %fs:0, %rax", ""()
  ret void
}

define weak_odr hidden void @"odd name"() {
  ret void
}

define protected void @0(ptr %0) {
  call void @"odd name"() ; not a call to @nowhere, nor a use of !99
  call void @"odd name"()
  ret void
}

define internal void @initialiser() comdat($guarded) {
  store i8 1, ptr @guard
  ret void
}

define internal void @internalised() comdat($"kept one") {
  store i8 1, ptr @kept
  ret void
}

define internal void @merged() comdat {
  call void @merged()
  ret void
}

uselistorder ptr @"odd name", { 1, 0 }
attributes #0 = { presplitcoroutine }
