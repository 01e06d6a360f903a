// The sum of each column of an elementwise product.
#id = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
func.func @kernel(%a: memref<1024x1024xf32>, %b: memref<1024x1024xf32>, %out: memref<1024xf32>) {
  %zero = arith.constant 0.0 : f32
  %t = memref.alloc() : memref<1024x1024xf32>
  linalg.mul ins(%a, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%t : memref<1024x1024xf32>)
  linalg.fill ins(%zero : f32) outs(%out : memref<1024xf32>)
  linalg.generic {indexing_maps = [#id, #column], iterator_types = ["reduction", "parallel"]}
      ins(%t : memref<1024x1024xf32>) outs(%out : memref<1024xf32>) {
  ^bb0(%x: f32, %y: f32):
    %s = arith.addf %x, %y : f32
    linalg.yield %s : f32
  }
  return
}
