// One step of a two-dimensional electromagnetic field.
func.func @kernel(%ex: memref<1000x1000xf32>, %ey: memref<1000x1000xf32>, %hz: memref<1000x1000xf32>) {
  %c0_5 = arith.constant 0.5 : f32
  %c0_7 = arith.constant 0.7 : f32
  affine.for %i = 1 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %ey[%i, %j] : memref<1000x1000xf32>
      %1 = affine.load %hz[%i, %j] : memref<1000x1000xf32>
      %2 = affine.load %hz[%i - 1, %j] : memref<1000x1000xf32>
      %3 = arith.subf %1, %2 : f32
      %4 = arith.mulf %c0_5, %3 : f32
      %5 = arith.subf %0, %4 : f32
      affine.store %5, %ey[%i, %j] : memref<1000x1000xf32>
    }
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 1 to 1000 {
      %0 = affine.load %ex[%i, %j] : memref<1000x1000xf32>
      %1 = affine.load %hz[%i, %j] : memref<1000x1000xf32>
      %2 = affine.load %hz[%i, %j - 1] : memref<1000x1000xf32>
      %3 = arith.subf %1, %2 : f32
      %4 = arith.mulf %c0_5, %3 : f32
      %5 = arith.subf %0, %4 : f32
      affine.store %5, %ex[%i, %j] : memref<1000x1000xf32>
    }
  }
  affine.for %i = 0 to 999 {
    affine.for %j = 0 to 999 {
      %0 = affine.load %hz[%i, %j] : memref<1000x1000xf32>
      %1 = affine.load %ex[%i, %j + 1] : memref<1000x1000xf32>
      %2 = affine.load %ex[%i, %j] : memref<1000x1000xf32>
      %3 = arith.subf %1, %2 : f32
      %4 = affine.load %ey[%i + 1, %j] : memref<1000x1000xf32>
      %5 = arith.addf %3, %4 : f32
      %6 = affine.load %ey[%i, %j] : memref<1000x1000xf32>
      %7 = arith.subf %5, %6 : f32
      %8 = arith.mulf %c0_7, %7 : f32
      %9 = arith.subf %0, %8 : f32
      affine.store %9, %hz[%i, %j] : memref<1000x1000xf32>
    }
  }
  return
}
