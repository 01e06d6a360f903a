// One five-point Jacobi step, and the copy back.
func.func @kernel(%a: memref<1000x1000xf32>) {
  %c0_2 = arith.constant 0.2 : f32
  %b = memref.alloc() : memref<1000x1000xf32>
  affine.for %i = 1 to 999 {
    affine.for %j = 1 to 999 {
      %0 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %1 = affine.load %a[%i, %j - 1] : memref<1000x1000xf32>
      %2 = arith.addf %0, %1 : f32
      %3 = affine.load %a[%i, %j + 1] : memref<1000x1000xf32>
      %4 = arith.addf %2, %3 : f32
      %5 = affine.load %a[%i - 1, %j] : memref<1000x1000xf32>
      %6 = arith.addf %4, %5 : f32
      %7 = affine.load %a[%i + 1, %j] : memref<1000x1000xf32>
      %8 = arith.addf %6, %7 : f32
      %9 = arith.mulf %c0_2, %8 : f32
      affine.store %9, %b[%i, %j] : memref<1000x1000xf32>
    }
  }
  affine.for %i = 1 to 999 {
    affine.for %j = 1 to 999 {
      %0 = affine.load %b[%i, %j] : memref<1000x1000xf32>
      affine.store %0, %a[%i, %j] : memref<1000x1000xf32>
    }
  }
  memref.dealloc %b : memref<1000x1000xf32>
  return
}
