// Each row less its mean, over its standard deviation.
func.func @kernel(%a: memref<1000x1000xf32>, %out: memref<1000x1000xf32>) {
  %c0_0 = arith.constant 0.0 : f32
  %c0_001 = arith.constant 0.001 : f32
  %mean = memref.alloc() : memref<1000xf32>
  %spread = memref.alloc() : memref<1000xf32>
  %centred = memref.alloc() : memref<1000x1000xf32>
  affine.for %i = 0 to 1000 {
    affine.store %c0_0, %mean[%i] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %mean[%i] : memref<1000xf32>
      %1 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %2 = arith.addf %0, %1 : f32
      affine.store %2, %mean[%i] : memref<1000xf32>
    }
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %a[%i, %j] : memref<1000x1000xf32>
      %1 = affine.load %mean[%i] : memref<1000xf32>
      %2 = arith.mulf %1, %c0_001 : f32
      %3 = arith.subf %0, %2 : f32
      affine.store %3, %centred[%i, %j] : memref<1000x1000xf32>
    }
  }
  affine.for %i = 0 to 1000 {
    affine.store %c0_001, %spread[%i] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %spread[%i] : memref<1000xf32>
      %1 = affine.load %centred[%i, %j] : memref<1000x1000xf32>
      %2 = arith.mulf %1, %1 : f32
      %3 = arith.addf %0, %2 : f32
      affine.store %3, %spread[%i] : memref<1000xf32>
    }
  }
  affine.for %i = 0 to 1000 {
    %0 = affine.load %spread[%i] : memref<1000xf32>
    %1 = arith.mulf %0, %c0_001 : f32
    %2 = math.sqrt %1 : f32
    affine.store %2, %spread[%i] : memref<1000xf32>
  }
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %0 = affine.load %centred[%i, %j] : memref<1000x1000xf32>
      %1 = affine.load %spread[%i] : memref<1000xf32>
      %2 = arith.divf %0, %1 : f32
      affine.store %2, %out[%i, %j] : memref<1000x1000xf32>
    }
  }
  memref.dealloc %mean : memref<1000xf32>
  memref.dealloc %spread : memref<1000xf32>
  memref.dealloc %centred : memref<1000x1000xf32>
  return
}
