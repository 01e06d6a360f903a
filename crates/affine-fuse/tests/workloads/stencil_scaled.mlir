// A five-point stencil between two pointwise stages.
func.func @kernel(%a: memref<1024x1024xf32>, %out: memref<1024x1024xf32>) {
  %weight = arith.constant 0.25 : f32
  %t = memref.alloc() : memref<1024x1024xf32>
  %u = memref.alloc() : memref<1024x1024xf32>
  affine.for %i = 0 to 1024 {
    affine.for %j = 0 to 1024 {
      %x0 = affine.load %a[%i, %j] : memref<1024x1024xf32>
      %y = arith.mulf %x0, %weight : f32
      affine.store %y, %t[%i, %j] : memref<1024x1024xf32>
    }
  }
  affine.for %i = 1 to 1023 {
    affine.for %j = 1 to 1023 {
      %x0 = affine.load %t[%i, %j - 1] : memref<1024x1024xf32>
      %x1 = affine.load %t[%i, %j] : memref<1024x1024xf32>
      %x2 = affine.load %t[%i, %j + 1] : memref<1024x1024xf32>
      %x3 = affine.load %t[%i - 1, %j] : memref<1024x1024xf32>
      %x4 = affine.load %t[%i + 1, %j] : memref<1024x1024xf32>
      %s1 = arith.addf %x0, %x1 : f32
      %s2 = arith.addf %s1, %x2 : f32
      %s3 = arith.addf %s2, %x3 : f32
      %s4 = arith.addf %s3, %x4 : f32
      %y = arith.mulf %s4, %weight : f32
      affine.store %y, %u[%i, %j] : memref<1024x1024xf32>
    }
  }
  affine.for %i = 1 to 1023 {
    affine.for %j = 1 to 1023 {
      %x0 = affine.load %u[%i, %j] : memref<1024x1024xf32>
      %y = arith.mulf %x0, %weight : f32
      affine.store %y, %out[%i, %j] : memref<1024x1024xf32>
    }
  }
  return
}
