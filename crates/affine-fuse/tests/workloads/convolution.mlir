// A 3x3 convolution, a bias and a ReLU.
#id = affine_map<(n, h, w, c) -> (n, h, w, c)>
#channel = affine_map<(n, h, w, c) -> (c)>
func.func @kernel(%image: memref<1x66x66x8xf32>, %filter: memref<3x3x8x16xf32>, %bias: memref<16xf32>, %out: memref<1x64x64x16xf32>) {
  %zero = arith.constant 0.0 : f32
  %sum = memref.alloc() : memref<1x64x64x16xf32>
  %biased = memref.alloc() : memref<1x64x64x16xf32>
  linalg.fill ins(%zero : f32) outs(%sum : memref<1x64x64x16xf32>)
  linalg.conv_2d_nhwc_hwcf ins(%image, %filter : memref<1x66x66x8xf32>, memref<3x3x8x16xf32>) outs(%sum : memref<1x64x64x16xf32>)
  linalg.generic {indexing_maps = [#id, #channel, #id], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sum, %bias : memref<1x64x64x16xf32>, memref<16xf32>) outs(%biased : memref<1x64x64x16xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %s = arith.addf %x, %y : f32
    linalg.yield %s : f32
  }
  linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%biased : memref<1x64x64x16xf32>) outs(%out : memref<1x64x64x16xf32>) {
  ^bb0(%x: f32, %o: f32):
    %y = arith.maximumf %x, %zero : f32
    linalg.yield %y : f32
  }
  return
}
