func.func @kernel(%arg0: tensor<2x200x64xbf16>, %arg1: tensor<2x200x64xbf16>, %arg2: tensor<2x200x64xbf16>, %arg3: tensor<2x200xf32>, %arg4: tensor<2x200xf32>, %arg5: tensor<2x64x64xf32>) -> (tensor<2x200x64xf32>, tensor<2x200x64xf32>, tensor<2x64x64xf32>, tensor<200x2x64xbf16>) {
%v0 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %arg0[%i0, %i1, %i2] : tensor<2x200x64xbf16>) { %s0 = arith.extf %x0 : bf16 to f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v1 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %arg1[%i0, %i1, %i2] : tensor<2x200x64xbf16>) { %s0 = arith.extf %x0 : bf16 to f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v2 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %arg2[%i0, %i1, %i2] : tensor<2x200x64xbf16>) { %s0 = arith.extf %x0 : bf16 to f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>) {pinned}
%v3 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v0[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v4 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v1[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v5 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v2[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v6 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %arg3[%i1, %i0] : tensor<2x200xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v7 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %arg4[%i1, %i0] : tensor<2x200xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v8 = tensor.empty() : tensor<200x2x64xf32>
%v9 = tensor.empty() : tensor<200x2x64x64xf32>
%v10 = tensor.empty() : tensor<200x2x64xf32>
%v11_0, %v11_1, %v11_2, %v11_3 = refold.loop (%step11, %step11_size) = 200 by 1 carry(%carried11_0 = %arg5 : tensor<2x64x64xf32>, %carried11_1 = %v8 : tensor<200x2x64xf32>, %carried11_2 = %v9 : tensor<200x2x64x64xf32>, %carried11_3 = %v10 : tensor<200x2x64xf32>) {
%v12 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v3[%step11, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v13 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v4[%step11, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v14 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v5[%step11, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v15 = refold.map_reduce (%i0 = 2) ins(%x0 = %v6[%step11, %i0] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0] : tensor<2xf32>)
%v16 = refold.map_reduce (%i0 = 2) ins(%x0 = %v7[%step11, %i0] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0] : tensor<2xf32>)
%v17 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %carried11_0[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v15[%i0] : tensor<2xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v18 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v13[%i0, %i1] : tensor<2x64xf32>, %x1 = %v17[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v19 = arith.constant 0.00000000000000000e+00 : f32
%v20 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v18[%i0, %i2, %i1] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v19 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v21 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v14[%i0, %i1] : tensor<2x64xf32>, %x1 = %v20[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.subf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v22 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v16[%i0] : tensor<2xf32>, %x1 = %v21[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v23 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v13[%i0, %i1] : tensor<2x64xf32>, %x1 = %v22[%i0, %i2] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v24 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v17[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v23[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v25 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v12[%i0, %i1] : tensor<2x64xf32>, %x1 = %v24[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v26 = arith.constant 0.00000000000000000e+00 : f32
%v27 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v25[%i0, %i2, %i1] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v26 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v28 = refold.accumulate %v27 into %carried11_1[%step11, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v29 = refold.accumulate %carried11_0 into %carried11_2[%step11, 0, 0, 0] : tensor<2x64x64xf32> into tensor<200x2x64x64xf32>
%v30 = refold.accumulate %v21 into %carried11_3[%step11, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
refold.yield %v24, %v28, %v29, %v30 : tensor<2x64x64xf32>, tensor<200x2x64xf32>, tensor<200x2x64x64xf32>, tensor<200x2x64xf32>
}
%v33 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v11_1[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v34 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64, %i3 = 64) ins(%x0 = %v11_2[%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>)
%v35 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v11_3[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v36 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v33[%i1, %i0, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v37 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v36[%i0, %i1, %i2] : tensor<2x200x64xf32>) { %s0 = arith.truncf %x0 : f32 to bf16 refold.yield %s0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v38 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v37[%i1, %i0, %i2] : tensor<2x200x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<200x2x64xbf16>)
return %v0, %v1, %arg5, %v38 : tensor<2x200x64xf32>, tensor<2x200x64xf32>, tensor<2x64x64xf32>, tensor<200x2x64xbf16>
}
{-# dialect_resources: { builtin: {  } } #-}