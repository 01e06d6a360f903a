// Eight elementwise stages.
func.func @kernel(%a: memref<1024x1024xf32>, %b: memref<1024x1024xf32>, %out: memref<1024x1024xf32>) {
  %t1 = memref.alloc() : memref<1024x1024xf32>
  %t2 = memref.alloc() : memref<1024x1024xf32>
  %t3 = memref.alloc() : memref<1024x1024xf32>
  %t4 = memref.alloc() : memref<1024x1024xf32>
  %t5 = memref.alloc() : memref<1024x1024xf32>
  %t6 = memref.alloc() : memref<1024x1024xf32>
  %t7 = memref.alloc() : memref<1024x1024xf32>
  linalg.add ins(%a, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%t1 : memref<1024x1024xf32>)
  linalg.mul ins(%t1, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%t2 : memref<1024x1024xf32>)
  linalg.sub ins(%t2, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%t3 : memref<1024x1024xf32>)
  linalg.mul ins(%t3, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%t4 : memref<1024x1024xf32>)
  linalg.add ins(%t4, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%t5 : memref<1024x1024xf32>)
  linalg.mul ins(%t5, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%t6 : memref<1024x1024xf32>)
  linalg.sub ins(%t6, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%t7 : memref<1024x1024xf32>)
  linalg.mul ins(%t7, %b : memref<1024x1024xf32>, memref<1024x1024xf32>) outs(%out : memref<1024x1024xf32>)
  return
}
