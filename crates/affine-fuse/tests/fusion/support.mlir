// What the random kernels call, and the driver that fills their arrays and prints a checksum.
!matrix = memref<12x12xi64>
!vector = memref<24xi64>
!kernel = (!matrix, !matrix, !matrix, !vector, !vector, index) -> ()
#next = affine_map<(d0) -> (d0 + 1)>
func.func private @printI64(i64)
func.func private @printNewline()
func.func @same(%m: !matrix) -> !matrix {
  return %m : !matrix
}
func.func @bump(%m: !matrix) {
  %x = affine.load %m[2, 2] : !matrix
  %y = affine.load %m[3, 3] : !matrix
  %z = arith.subi %x, %y : i64
  affine.store %z, %m[3, 3] : !matrix
  return
}
// Unlike @bump, this has an effect beyond its argument, so the order of all its calls matters.
memref.global @count : memref<i64> = dense<1>
func.func @bump_by_count(%m: !matrix) {
  %count = memref.get_global @count : memref<i64>
  %x = affine.load %count[] : memref<i64>
  %y = affine.load %m[3, 3] : !matrix
  %z = arith.addi %x, %y : i64
  affine.store %z, %m[3, 3] : !matrix
  affine.store %z, %count[] : memref<i64>
  return
}
func.func @filled(%seed: i64) -> memref<144xi64> {
  %m = memref.alloc() : memref<144xi64>
  %f = arith.constant 6364136223846793005 : i64
  %last = affine.for %i = 0 to 144 iter_args(%x = %seed) -> (i64) {
    %y = arith.muli %x, %f : i64
    %z = arith.addi %y, %seed : i64
    affine.store %z, %m[%i] : memref<144xi64>
    affine.yield %z : i64
  }
  return %m : memref<144xi64>
}
func.func @digest(%m: memref<144xi64>, %start: i64) -> i64 {
  %f = arith.constant 1000003 : i64
  %sum = affine.for %i = 0 to 144 iter_args(%x = %start) -> (i64) {
    %v = affine.load %m[%i] : memref<144xi64>
    %y = arith.muli %x, %f : i64
    %z = arith.addi %y, %v : i64
    affine.yield %z : i64
  }
  return %sum : i64
}
func.func @drive_with(%kernel: !kernel, %aliased: i1) {
  %n = arith.constant 7 : index
  %s1 = arith.constant 1 : i64
  %s2 = arith.constant 5 : i64
  %s3 = arith.constant 11 : i64
  %s4 = arith.constant 17 : i64
  %s5 = arith.constant 23 : i64
  %m1 = call @filled(%s1) : (i64) -> memref<144xi64>
  %m2 = call @filled(%s2) : (i64) -> memref<144xi64>
  %m3 = call @filled(%s3) : (i64) -> memref<144xi64>
  %m4 = call @filled(%s4) : (i64) -> memref<144xi64>
  %m5 = call @filled(%s5) : (i64) -> memref<144xi64>
  %second = arith.select %aliased, %m1, %m2 : memref<144xi64>
  %fourth = arith.select %aliased, %m3, %m4 : memref<144xi64>
  %a = memref.expand_shape %m1 [[0, 1]] output_shape [12, 12] : memref<144xi64> into !matrix
  %b = memref.expand_shape %second [[0, 1]] output_shape [12, 12] : memref<144xi64> into !matrix
  %c = memref.expand_shape %m3 [[0, 1]] output_shape [12, 12] : memref<144xi64> into !matrix
  %p = memref.reinterpret_cast %fourth to offset: [0], sizes: [24], strides: [1] : memref<144xi64> to !vector
  %q = memref.reinterpret_cast %m5 to offset: [0], sizes: [24], strides: [1] : memref<144xi64> to !vector
  call_indirect %kernel(%a, %b, %c, %p, %q, %n) : !kernel
  %h1 = call @digest(%m1, %s1) : (memref<144xi64>, i64) -> i64
  %h2 = call @digest(%m2, %h1) : (memref<144xi64>, i64) -> i64
  %h3 = call @digest(%m3, %h2) : (memref<144xi64>, i64) -> i64
  %h4 = call @digest(%m4, %h3) : (memref<144xi64>, i64) -> i64
  %h5 = call @digest(%m5, %h4) : (memref<144xi64>, i64) -> i64
  call @printI64(%h5) : (i64) -> ()
  call @printNewline() : () -> ()
  return
}
func.func @drive(%kernel: !kernel) {
  %no = arith.constant false
  call @drive_with(%kernel, %no) : (!kernel, i1) -> ()
  return
}
func.func @drive_aliased(%kernel: !kernel) {
  %yes = arith.constant true
  call @drive_with(%kernel, %yes) : (!kernel, i1) -> ()
  return
}
