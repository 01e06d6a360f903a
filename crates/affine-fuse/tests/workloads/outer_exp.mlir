// A costly function of a vector, broadcast over the rows of a matrix.
func.func @kernel(%a: memref<1000x1000xf32>, %x: memref<1000xf32>, %out: memref<1000x1000xf32>) {
  %t = memref.alloc() : memref<1000xf32>
  affine.for %j = 0 to 1000 {
    %0 = affine.load %x[%j] : memref<1000xf32>
    %1 = math.exp %0 : f32
    affine.store %1, %t[%j] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %1 = affine.load %t[%j] : memref<1000xf32>
      %2 = arith.mulf %0, %1 : f32
      affine.store %2, %out[%i, %j] : memref<1000x1000xf32>
    }
  }
  memref.dealloc %t : memref<1000xf32>
  return
}
