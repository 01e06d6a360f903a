// A template: `with_driver` fills in the words in capitals.
func.func private @printI64(i64)
func.func private @printNewline()
// The C library's clock: the CPU time of this process, in microseconds.
func.func private @clock() -> i64
func.func @filled(%n: index, %seed: i32) -> memref<?xf32> {
  %m = memref.alloc(%n) : memref<?xf32>
  %factor = arith.constant 1664525 : i32
  %increment = arith.constant 1013904223 : i32
  %scale = arith.constant 1.0e-9 : f32
  %last = affine.for %i = 0 to %n iter_args(%x = %seed) -> (i32) {
    %y = arith.muli %x, %factor : i32
    %z = arith.addi %y, %increment : i32
    %wide = arith.sitofp %z : i32 to f32
    %value = arith.mulf %wide, %scale : f32
    affine.store %value, %m[%i] : memref<?xf32>
    affine.yield %z : i32
  }
  return %m : memref<?xf32>
}
func.func @print_time_since(%start: i64) {
  %end = call @clock() : () -> i64
  %time = arith.subi %end, %start : i64
  call @printI64(%time) : (i64) -> ()
  call @printNewline() : () -> ()
  return
}
func.func @print_checksum(%m: memref<?xf32>, %n: index) {
  %factor = arith.constant 1000003 : i64
  %sum = affine.for %i = 0 to %n iter_args(%x = %factor) -> (i64) {
    %value = affine.load %m[%i] : memref<?xf32>
    %bits = arith.bitcast %value : f32 to i32
    %wide = arith.extui %bits : i32 to i64
    %y = arith.muli %x, %factor : i64
    %z = arith.addi %y, %wide : i64
    affine.yield %z : i64
  }
  call @printI64(%sum) : (i64) -> ()
  call @printNewline() : () -> ()
  return
}
func.func @main() {
  SETUP
  affine.for %run = 0 to RUNS {
    CALLS
  }
  CHECKSUMS
  return
}
