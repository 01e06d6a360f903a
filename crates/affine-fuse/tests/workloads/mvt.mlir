// Two matrix-vector products, of which the second walks down columns.
func.func @kernel(%a: memref<1000x1000xf32>, %y: memref<1000xf32>, %z: memref<1000xf32>, %u: memref<1000xf32>, %v: memref<1000xf32>) {
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %u[%i] : memref<1000xf32>
      %1 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %2 = affine.load %y[%j] : memref<1000xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      affine.store %4, %u[%i] : memref<1000xf32>
    }
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %v[%i] : memref<1000xf32>
      %1 = affine.load %a[%j, %i] : memref<1000x1000xf32>
      %2 = affine.load %z[%j] : memref<1000xf32>
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %0, %3 : f32
      affine.store %4, %v[%i] : memref<1000xf32>
    }
  }
  return
}
