func.func @kernel(%arg0: tensor<2x200x64xbf16>, %arg1: tensor<2x200x64xbf16>, %arg2: tensor<2x200x64xbf16>, %arg3: tensor<2x200xf32>, %arg4: tensor<2x64x64xf32>) -> (tensor<2x200x64xf32>, tensor<2x200x64xf32>, tensor<2x200x64xf32>, tensor<2x64x64xf32>, tensor<200x2x64xbf16>) {
%v0 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %arg0[%i0, %i1, %i2] : tensor<2x200x64xbf16>) { %s0 = arith.extf %x0 : bf16 to f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v1 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %arg1[%i0, %i1, %i2] : tensor<2x200x64xbf16>) { %s0 = arith.extf %x0 : bf16 to f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v2 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %arg2[%i0, %i1, %i2] : tensor<2x200x64xbf16>) { %s0 = arith.extf %x0 : bf16 to f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v3 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v0[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v4 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v1[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v5 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v2[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v6 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %arg3[%i1, %i0] : tensor<2x200xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v7 = tensor.empty() : tensor<200x2x64xf32>
%v8 = tensor.empty() : tensor<200x2x64x64xf32>
%v9_0, %v9_1, %v9_2 = refold.loop (%step9, %step9_size) = 200 by 1 carry(%carried9_0 = %arg4 : tensor<2x64x64xf32>, %carried9_1 = %v7 : tensor<200x2x64xf32>, %carried9_2 = %v8 : tensor<200x2x64x64xf32>) {
%v10 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v3[%step9, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v11 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v4[%step9, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v12 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v5[%step9, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v13 = refold.map_reduce (%i0 = 2) ins(%x0 = %v6[%step9, %i0] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0] : tensor<2xf32>)
%v14 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v13[%i0] : tensor<2xf32>, %x1 = %carried9_0[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v15 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v11[%i0, %i1] : tensor<2x64xf32>, %x1 = %v12[%i0, %i2] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v16 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v14[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v15[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v17 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v10[%i0, %i1] : tensor<2x64xf32>, %x1 = %v16[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v18 = arith.constant 0.00000000000000000e+00 : f32
%v19 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v17[%i0, %i2, %i1] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v18 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v20 = refold.accumulate %v19 into %carried9_1[%step9, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v21 = refold.accumulate %carried9_0 into %carried9_2[%step9, 0, 0, 0] : tensor<2x64x64xf32> into tensor<200x2x64x64xf32>
refold.yield %v16, %v20, %v21 : tensor<2x64x64xf32>, tensor<200x2x64xf32>, tensor<200x2x64x64xf32>
}
%v24 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v9_1[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v25 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64, %i3 = 64) ins(%x0 = %v9_2[%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>)
%v26 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v24[%i1, %i0, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v27 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v26[%i0, %i1, %i2] : tensor<2x200x64xf32>) { %s0 = arith.truncf %x0 : f32 to bf16 refold.yield %s0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v28 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v27[%i1, %i0, %i2] : tensor<2x200x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<200x2x64xbf16>)
return %v0, %v1, %v2, %arg4, %v28 : tensor<2x200x64xf32>, tensor<2x200x64xf32>, tensor<2x200x64xf32>, tensor<2x64x64xf32>, tensor<200x2x64xbf16>
}
{-# dialect_resources: { builtin: {  } } #-}