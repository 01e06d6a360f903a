// A rank-two update, then two matrix-vector products with the result.
func.func @kernel(%a: memref<1000x1000xf32>, %u: memref<1000xf32>, %v: memref<1000xf32>, %y: memref<1000xf32>, %z: memref<1000xf32>, %w: memref<1000xf32>) {
  %c0_0 = arith.constant 0.0 : f32
  %b = memref.alloc() : memref<1000x1000xf32>
  %x = memref.alloc() : memref<1000xf32>
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %1 = affine.load %u[%i] : memref<1000xf32>
      %2 = affine.load %v[%j] : memref<1000xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      %5 = affine.load %y[%i] : memref<1000xf32>
      %6 = affine.load %z[%j] : memref<1000xf32>
      %7 = arith.mulf %5, %6 : f32
      %8 = arith.addf %4, %7 : f32
      affine.store %8, %b[%i, %j] : memref<1000x1000xf32>
    }
  }
  affine.for %i = 0 to 1000 {
    %0 = affine.load %z[%i] : memref<1000xf32>
    affine.store %0, %x[%i] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %x[%j] : memref<1000xf32>
      %1 = affine.load %b[%i, %j] : memref<1000x1000xf32>
      %2 = affine.load %y[%i] : memref<1000xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      affine.store %4, %x[%j] : memref<1000xf32>
    }
  }
  affine.for %i = 0 to 1000 {
    affine.store %c0_0, %w[%i] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %w[%i] : memref<1000xf32>
      %1 = affine.load %b[%i, %j] : memref<1000x1000xf32>
      %2 = affine.load %x[%j] : memref<1000xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      affine.store %4, %w[%i] : memref<1000xf32>
    }
  }
  memref.dealloc %b : memref<1000x1000xf32>
  memref.dealloc %x : memref<1000xf32>
  return
}
