// One matrix times a vector, and its transpose times another.
func.func @kernel(%a: memref<1000x1000xf32>, %p: memref<1000xf32>, %r: memref<1000xf32>, %s: memref<1000xf32>, %q: memref<1000xf32>) {
  %c0_0 = arith.constant 0.0 : f32
  affine.for %j = 0 to 1000 {
    affine.store %c0_0, %s[%j] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.store %c0_0, %q[%i] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %s[%j] : memref<1000xf32>
      %1 = affine.load %r[%i] : memref<1000xf32>
      %2 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      affine.store %4, %s[%j] : memref<1000xf32>
    }
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %q[%i] : memref<1000xf32>
      %1 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %2 = affine.load %p[%j] : memref<1000xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      affine.store %4, %q[%i] : memref<1000xf32>
    }
  }
  return
}
