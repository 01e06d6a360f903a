// Column means, centring, and the covariance matrix.
func.func @kernel(%a: memref<400x128xf32>, %out: memref<128x128xf32>) {
  %c0_0 = arith.constant 0.0 : f32
  %c400_0 = arith.constant 400.0 : f32
  %mean = memref.alloc() : memref<128xf32>
  %centred = memref.alloc() : memref<400x128xf32>
  affine.for %j = 0 to 128 {
    affine.store %c0_0, %mean[%j] : memref<128xf32>
  }
  affine.for %k = 0 to 400 {
    affine.for %j = 0 to 128 {
      %0 = affine.load %mean[%j] : memref<128xf32>
      %1 = affine.load %a[%k, %j] : memref<400x128xf32>
      %2 = arith.addf %0, %1 : f32
      affine.store %2, %mean[%j] : memref<128xf32>
    }
  }
  affine.for %j = 0 to 128 {
    %0 = affine.load %mean[%j] : memref<128xf32>
    %1 = arith.divf %0, %c400_0 : f32
    affine.store %1, %mean[%j] : memref<128xf32>
  }
  affine.for %k = 0 to 400 {
    affine.for %j = 0 to 128 {
      %0 = affine.load %a[%k, %j] : memref<400x128xf32>
      %1 = affine.load %mean[%j] : memref<128xf32>
      %2 = arith.subf %0, %1 : f32
      affine.store %2, %centred[%k, %j] : memref<400x128xf32>
    }
  }
  affine.for %i = 0 to 128 {
    affine.for %j = 0 to 128 {
      affine.store %c0_0, %out[%i, %j] : memref<128x128xf32>
    }
  }
  affine.for %k = 0 to 400 {
    affine.for %i = 0 to 128 {
      affine.for %j = 0 to 128 {
        %0 = affine.load %out[%i, %j] : memref<128x128xf32>
        %1 = affine.load %centred[%k, %i] : memref<400x128xf32>
        %2 = affine.load %centred[%k, %j] : memref<400x128xf32>
        %3 = arith.mulf %1, %2 : f32
        %4 = arith.addf %0, %3 : f32
        affine.store %4, %out[%i, %j] : memref<128x128xf32>
      }
    }
  }
  memref.dealloc %mean : memref<128xf32>
  memref.dealloc %centred : memref<400x128xf32>
  return
}
