// A scaled matrix product, with its loops in the order that suits rows.
func.func @kernel(%a: memref<160x160xf32>, %b: memref<160x160xf32>, %c: memref<160x160xf32>, %out: memref<160x160xf32>) {
  %c1_25 = arith.constant 1.25 : f32
  affine.for %i = 0 to 160 {
    affine.for %j = 0 to 160 {
      %0 = affine.load %c[%i, %j] : memref<160x160xf32>
      %1 = arith.mulf %0, %c1_25 : f32
      affine.store %1, %out[%i, %j] : memref<160x160xf32>
    }
  }
  affine.for %i = 0 to 160 {
    affine.for %k = 0 to 160 {
      affine.for %j = 0 to 160 {
        %0 = affine.load %out[%i, %j] : memref<160x160xf32>
        %1 = affine.load %a[%i, %k] : memref<160x160xf32>
        %2 = affine.load %b[%k, %j] : memref<160x160xf32>
        %3 = arith.mulf %1, %2 : f32
        %4 = arith.addf %0, %3 : f32
        affine.store %4, %out[%i, %j] : memref<160x160xf32>
      }
    }
  }
  return
}
