// An elementwise result with two consumers that join again.
func.func @kernel(%a: memref<1024x1024xf32>, %b: memref<1024x1024xf32>, %out: memref<1024x1024xf32>) {
  %t = memref.alloc() : memref<1024x1024xf32>
  %l = memref.alloc() : memref<1024x1024xf32>
  %r = memref.alloc() : memref<1024x1024xf32>
  linalg.add ins(%a, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%t : memref<1024x1024xf32>)
  linalg.mul ins(%t, %a : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%l : memref<1024x1024xf32>)
  linalg.sub ins(%t, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%r : memref<1024x1024xf32>)
  linalg.max ins(%l, %r : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%out : memref<1024x1024xf32>)
  return
}
