// A separable blur: along rows, then along columns.
func.func @kernel(%a: memref<1024x1024xf32>, %out: memref<1024x1024xf32>) {
  %weight = arith.constant 0.25 : f32
  %t = memref.alloc() : memref<1024x1024xf32>
  affine.for %i = 0 to 1024 {
    affine.for %j = 1 to 1023 {
      %x0 = affine.load %a[%i, %j - 1] : memref<1024x1024xf32>
      %x1 = affine.load %a[%i, %j] : memref<1024x1024xf32>
      %x2 = affine.load %a[%i, %j + 1] : memref<1024x1024xf32>
      %s1 = arith.addf %x0, %x1 : f32
      %s2 = arith.addf %s1, %x2 : f32
      %y = arith.mulf %s2, %weight : f32
      affine.store %y, %t[%i, %j] : memref<1024x1024xf32>
    }
  }
  affine.for %i = 1 to 1023 {
    affine.for %j = 1 to 1023 {
      %x0 = affine.load %t[%i - 1, %j] : memref<1024x1024xf32>
      %x1 = affine.load %t[%i, %j] : memref<1024x1024xf32>
      %x2 = affine.load %t[%i + 1, %j] : memref<1024x1024xf32>
      %s1 = arith.addf %x0, %x1 : f32
      %s2 = arith.addf %s1, %x2 : f32
      %y = arith.mulf %s2, %weight : f32
      affine.store %y, %out[%i, %j] : memref<1024x1024xf32>
    }
  }
  return
}
