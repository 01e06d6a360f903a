// The product of two matrix products.
func.func @kernel(%a: memref<160x160xf32>, %b: memref<160x160xf32>, %c: memref<160x160xf32>, %d: memref<160x160xf32>, %out: memref<160x160xf32>) {
  %c0_0 = arith.constant 0.0 : f32
  %e = memref.alloc() : memref<160x160xf32>
  %f = memref.alloc() : memref<160x160xf32>
  affine.for %i = 0 to 160 {
    affine.for %j = 0 to 160 {
      affine.store %c0_0, %e[%i, %j] : memref<160x160xf32>
    }
  }
  affine.for %i = 0 to 160 {
    affine.for %k = 0 to 160 {
      affine.for %j = 0 to 160 {
        %0 = affine.load %e[%i, %j] : memref<160x160xf32>
        %1 = affine.load %a[%i, %k] : memref<160x160xf32>
        %2 = affine.load %b[%k, %j] : memref<160x160xf32>
        %3 = arith.mulf %1, %2 : f32
        %4 = arith.addf %0, %3 : f32
        affine.store %4, %e[%i, %j] : memref<160x160xf32>
      }
    }
  }
  affine.for %i = 0 to 160 {
    affine.for %j = 0 to 160 {
      affine.store %c0_0, %f[%i, %j] : memref<160x160xf32>
    }
  }
  affine.for %i = 0 to 160 {
    affine.for %k = 0 to 160 {
      affine.for %j = 0 to 160 {
        %0 = affine.load %f[%i, %j] : memref<160x160xf32>
        %1 = affine.load %c[%i, %k] : memref<160x160xf32>
        %2 = affine.load %d[%k, %j] : memref<160x160xf32>
        %3 = arith.mulf %1, %2 : f32
        %4 = arith.addf %0, %3 : f32
        affine.store %4, %f[%i, %j] : memref<160x160xf32>
      }
    }
  }
  affine.for %i = 0 to 160 {
    affine.for %j = 0 to 160 {
      affine.store %c0_0, %out[%i, %j] : memref<160x160xf32>
    }
  }
  affine.for %i = 0 to 160 {
    affine.for %k = 0 to 160 {
      affine.for %j = 0 to 160 {
        %0 = affine.load %out[%i, %j] : memref<160x160xf32>
        %1 = affine.load %e[%i, %k] : memref<160x160xf32>
        %2 = affine.load %f[%k, %j] : memref<160x160xf32>
        %3 = arith.mulf %1, %2 : f32
        %4 = arith.addf %0, %3 : f32
        affine.store %4, %out[%i, %j] : memref<160x160xf32>
      }
    }
  }
  memref.dealloc %e : memref<160x160xf32>
  memref.dealloc %f : memref<160x160xf32>
  return
}
