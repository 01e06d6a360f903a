// A matrix times a vector, then its transpose times the result.
func.func @kernel(%a: memref<1000x1000xf32>, %x: memref<1000xf32>, %y: memref<1000xf32>) {
  %c0_0 = arith.constant 0.0 : f32
  %t = memref.alloc() : memref<1000xf32>
  affine.for %j = 0 to 1000 {
    affine.store %c0_0, %y[%j] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.store %c0_0, %t[%i] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %t[%i] : memref<1000xf32>
      %1 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %2 = affine.load %x[%j] : memref<1000xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      affine.store %4, %t[%i] : memref<1000xf32>
    }
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %y[%j] : memref<1000xf32>
      %1 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %2 = affine.load %t[%i] : memref<1000xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      affine.store %4, %y[%j] : memref<1000xf32>
    }
  }
  memref.dealloc %t : memref<1000xf32>
  return
}
