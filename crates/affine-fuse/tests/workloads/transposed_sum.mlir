// The sum of three matrices, transposed.
func.func @kernel(%a: memref<1024x1024xf32>, %b: memref<1024x1024xf32>, %c: memref<1024x1024xf32>, %out: memref<1024x1024xf32>) {
  %t = memref.alloc() : memref<1024x1024xf32>
  affine.for %i = 0 to 1024 {
    affine.for %j = 0 to 1024 {
      %0 = affine.load %a[%i, %j] : memref<1024x1024xf32>
      %1 = affine.load %b[%i, %j] : memref<1024x1024xf32>
      %2 = arith.addf %0, %1 : f32
      %3 = affine.load %c[%i, %j] : memref<1024x1024xf32>
      %4 = arith.addf %2, %3 : f32
      affine.store %4, %t[%i, %j] : memref<1024x1024xf32>
    }
  }
  affine.for %i = 0 to 1024 {
    affine.for %j = 0 to 1024 {
      %0 = affine.load %t[%j, %i] : memref<1024x1024xf32>
      affine.store %0, %out[%i, %j] : memref<1024x1024xf32>
    }
  }
  memref.dealloc %t : memref<1024x1024xf32>
  return
}
