// A matrix product, a bias and a ReLU.
#id = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
func.func @kernel(%a: memref<256x256xf32>, %b: memref<256x256xf32>, %bias: memref<256xf32>, %out: memref<256x256xf32>) {
  %zero = arith.constant 0.0 : f32
  %product = memref.alloc() : memref<256x256xf32>
  %biased = memref.alloc() : memref<256x256xf32>
  linalg.fill ins(%zero : f32) outs(%product : memref<256x256xf32>)
  linalg.matmul ins(%a, %b : memref<256x256xf32>, memref<256x256xf32>) outs(%product : memref<256x256xf32>)
  linalg.generic {indexing_maps = [#id, #column, #id], iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : memref<256x256xf32>, memref<256xf32>) outs(%biased : memref<256x256xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %s = arith.addf %x, %y : f32
    linalg.yield %s : f32
  }
  linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%biased : memref<256x256xf32>) outs(%out : memref<256x256xf32>) {
  ^bb0(%x: f32, %o: f32):
    %y = arith.maximumf %x, %zero : f32
    linalg.yield %y : f32
  }
  return
}
