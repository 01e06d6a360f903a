// Two matrix products with a ReLU between them.
#id = affine_map<(i, j) -> (i, j)>
func.func @kernel(%a: memref<256x256xf32>, %b: memref<256x256xf32>, %c: memref<256x256xf32>, %out: memref<256x256xf32>) {
  %zero = arith.constant 0.0 : f32
  %product = memref.alloc() : memref<256x256xf32>
  %hidden = memref.alloc() : memref<256x256xf32>
  linalg.fill ins(%zero : f32) outs(%product : memref<256x256xf32>)
  linalg.matmul ins(%a, %b : memref<256x256xf32>, memref<256x256xf32>) outs(%product : memref<256x256xf32>)
  linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%product : memref<256x256xf32>) outs(%hidden : memref<256x256xf32>) {
  ^bb0(%x: f32, %o: f32):
    %y = arith.maximumf %x, %zero : f32
    linalg.yield %y : f32
  }
  linalg.fill ins(%zero : f32) outs(%out : memref<256x256xf32>)
  linalg.matmul ins(%hidden, %c : memref<256x256xf32>, memref<256x256xf32>) outs(%out : memref<256x256xf32>)
  return
}
