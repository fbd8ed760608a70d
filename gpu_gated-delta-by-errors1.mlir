func.func @kernel(%arg0: tensor<200x2x64xbf16>, %arg1: tensor<2x200x64xf32>, %arg2: tensor<2x200x64xf32>, %arg3: tensor<2x200xf32>, %arg4: tensor<2x200xf32>, %arg5: tensor<2x200x64xbf16>, %arg6: tensor<2x64x64xf32>) -> (tensor<200x2xf32>, tensor<200x2xf32>, tensor<2x64x64xf32>, tensor<200x2x64xbf16>, tensor<200x2x64xbf16>, tensor<200x2x64xbf16>) {
%v0 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %arg0[%i1, %i0, %i2] : tensor<200x2x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v1 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %arg1[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v2 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %arg2[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v3 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %arg3[%i1, %i0] : tensor<2x200xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v4 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %arg4[%i1, %i0] : tensor<2x200xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v5 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v0[%i0, %i1, %i2] : tensor<2x200x64xbf16>) { %s0 = arith.extf %x0 : bf16 to f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v6 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v5[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v7 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64)  { %s0 = arith.constant 0.00000000000000000e+00 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v8 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v6[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v9 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v1[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v10 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v2[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v11 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %v3[-1 * %i0 + 199, %i1] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v12 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %v4[-1 * %i0 + 199, %i1] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v13 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %arg5[%i0, %i1, %i2] : tensor<2x200x64xbf16>) { %s0 = arith.extf %x0 : bf16 to f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>) {pinned}
%v14 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v13[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v15 = tensor.empty() : tensor<200x2x64xf32>
%v16 = tensor.empty() : tensor<200x2x64x64xf32>
%v17 = tensor.empty() : tensor<200x2x64xf32>
%v18_0, %v18_1, %v18_2, %v18_3 = refold.loop (%step18, %step18_size) = 200 by 1 carry(%carried18_0 = %arg6 : tensor<2x64x64xf32>, %carried18_1 = %v15 : tensor<200x2x64xf32>, %carried18_2 = %v16 : tensor<200x2x64x64xf32>, %carried18_3 = %v17 : tensor<200x2x64xf32>) {
%v19 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v1[%step18, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v20 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v2[%step18, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v21 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v14[%step18, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v22 = refold.map_reduce (%i0 = 2) ins(%x0 = %v3[%step18, %i0] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0] : tensor<2xf32>)
%v23 = refold.map_reduce (%i0 = 2) ins(%x0 = %v4[%step18, %i0] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0] : tensor<2xf32>)
%v24 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %carried18_0[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v22[%i0] : tensor<2xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v25 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v20[%i0, %i1] : tensor<2x64xf32>, %x1 = %v24[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v26 = arith.constant 0.00000000000000000e+00 : f32
%v27 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v25[%i0, %i2, %i1] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v26 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v28 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v21[%i0, %i1] : tensor<2x64xf32>, %x1 = %v27[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.subf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v29 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v23[%i0] : tensor<2xf32>, %x1 = %v28[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v30 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v20[%i0, %i1] : tensor<2x64xf32>, %x1 = %v29[%i0, %i2] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v31 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v24[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v30[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v32 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v19[%i0, %i1] : tensor<2x64xf32>, %x1 = %v31[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v33 = arith.constant 0.00000000000000000e+00 : f32
%v34 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v32[%i0, %i2, %i1] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v33 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v35 = refold.accumulate %v34 into %carried18_1[%step18, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v36 = refold.accumulate %carried18_0 into %carried18_2[%step18, 0, 0, 0] : tensor<2x64x64xf32> into tensor<200x2x64x64xf32>
%v37 = refold.accumulate %v28 into %carried18_3[%step18, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
refold.yield %v31, %v35, %v36, %v37 : tensor<2x64x64xf32>, tensor<200x2x64xf32>, tensor<200x2x64x64xf32>, tensor<200x2x64xf32>
}
%v40 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v18_1[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v41 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64, %i3 = 64) ins(%x0 = %v18_2[%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>)
%v42 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v18_3[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v43 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64, %i3 = 64) ins(%x0 = %v41[-1 * %i0 + 199, %i1, %i2, %i3] : tensor<200x2x64x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>)
%v44 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v42[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v45 = tensor.empty() : tensor<200x2x64xf32>
%v46 = tensor.empty() : tensor<200x2x64xf32>
%v47 = tensor.empty() : tensor<200x2x64xf32>
%v48 = tensor.empty() : tensor<200x2xf32>
%v49 = tensor.empty() : tensor<200x2xf32>
%v50_0, %v50_1, %v50_2, %v50_3, %v50_4, %v50_5 = refold.loop (%step50, %step50_size) = 200 by 1 carry(%carried50_0 = %v7 : tensor<2x64x64xf32>, %carried50_1 = %v45 : tensor<200x2x64xf32>, %carried50_2 = %v46 : tensor<200x2x64xf32>, %carried50_3 = %v47 : tensor<200x2x64xf32>, %carried50_4 = %v48 : tensor<200x2xf32>, %carried50_5 = %v49 : tensor<200x2xf32>) {
%v51 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v8[%step50, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v52 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v9[%step50, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v53 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v10[%step50, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v54 = refold.map_reduce (%i0 = 2) ins(%x0 = %v11[%step50, %i0] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0] : tensor<2xf32>)
%v55 = refold.map_reduce (%i0 = 2) ins(%x0 = %v12[%step50, %i0] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0] : tensor<2xf32>)
%v56 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v43[%step50, %i0, %i1, %i2] : tensor<200x2x64x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v57 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v44[%step50, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v58 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v51[%i0, %i2] : tensor<2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v59 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v58[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v52[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v60 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v56[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v54[%i0] : tensor<2xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v61 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v55[%i0] : tensor<2xf32>, %x1 = %v57[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v62 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v53[%i0, %i1] : tensor<2x64xf32>, %x1 = %v61[%i0, %i2] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v63 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v60[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v62[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v64 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v58[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v63[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v65 = arith.constant 0.00000000000000000e+00 : f32
%v66 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v64[%i0, %i1, %i2] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v65 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v67 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %carried50_0[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v59[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v68 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v67[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v53[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v69 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v67[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v61[%i0, %i2] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v70 = arith.constant 0.00000000000000000e+00 : f32
%v71 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v69[%i0, %i1, %i2] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v70 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v72 = arith.constant 0.00000000000000000e+00 : f32
%v73 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v68[%i0, %i2, %i1] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v72 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v74 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v73[%i0, %i1] : tensor<2x64xf32>, %x1 = %v55[%i0] : tensor<2xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v75 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v73[%i0, %i1] : tensor<2x64xf32>, %x1 = %v57[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v76 = arith.constant 0.00000000000000000e+00 : f32
%v77 = refold.map_reduce (%i0 = 2, reduce %i1 = 64) ins(%x0 = %v75[%i0, %i1] : tensor<2x64xf32>) {  refold.yield %x0 : f32 } from(%v76 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0] : tensor<2xf32>)
%v78 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v74[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.negf %x0 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v79 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v78[%i0, %i2] : tensor<2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v80 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v79[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v53[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v81 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v79[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v60[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v82 = arith.constant 0.00000000000000000e+00 : f32
%v83 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v81[%i0, %i1, %i2] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v82 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v84 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v67[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v80[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v85 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v71[%i0, %i1] : tensor<2x64xf32>, %x1 = %v83[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v86 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v84[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v56[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v87 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v84[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v54[%i0] : tensor<2xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v88 = arith.constant 0.00000000000000000e+00 : f32
%v89 = refold.map_reduce (%i0 = 2, reduce %i1 = 64, reduce %i2 = 64) ins(%x0 = %v86[%i0, %i1, %i2] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v88 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0] : tensor<2xf32>)
%v90 = refold.accumulate %v66 into %carried50_1[%step50, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v91 = refold.accumulate %v85 into %carried50_2[%step50, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v92 = refold.accumulate %v74 into %carried50_3[%step50, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v93 = refold.accumulate %v89 into %carried50_4[%step50, 0] : tensor<2xf32> into tensor<200x2xf32>
%v94 = refold.accumulate %v77 into %carried50_5[%step50, 0] : tensor<2xf32> into tensor<200x2xf32>
refold.yield %v87, %v90, %v91, %v92, %v93, %v94 : tensor<2x64x64xf32>, tensor<200x2x64xf32>, tensor<200x2x64xf32>, tensor<200x2x64xf32>, tensor<200x2xf32>, tensor<200x2xf32>
}
%v97 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v50_1[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v98 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v50_2[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v99 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v50_3[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v100 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %v50_4[%i0, %i1] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v101 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %v50_5[%i0, %i1] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v102 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v97[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v103 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v98[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v104 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v99[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v105 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %v100[-1 * %i0 + 199, %i1] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v106 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %v101[-1 * %i0 + 199, %i1] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v107 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v104[%i1, %i0, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v108 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v103[%i1, %i0, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v109 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v102[%i1, %i0, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v110 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v107[%i0, %i1, %i2] : tensor<2x200x64xf32>) { %s0 = arith.truncf %x0 : f32 to bf16 refold.yield %s0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v111 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v108[%i0, %i1, %i2] : tensor<2x200x64xf32>) { %s0 = arith.truncf %x0 : f32 to bf16 refold.yield %s0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v112 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v109[%i0, %i1, %i2] : tensor<2x200x64xf32>) { %s0 = arith.truncf %x0 : f32 to bf16 refold.yield %s0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v113 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v110[%i1, %i0, %i2] : tensor<2x200x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<200x2x64xbf16>)
%v114 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v111[%i1, %i0, %i2] : tensor<2x200x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<200x2x64xbf16>)
%v115 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v112[%i1, %i0, %i2] : tensor<2x200x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<200x2x64xbf16>)
return %v105, %v106, %v50_0, %v113, %v114, %v115 : tensor<200x2xf32>, tensor<200x2xf32>, tensor<2x64x64xf32>, tensor<200x2x64xbf16>, tensor<200x2x64xbf16>, tensor<200x2x64xbf16>
}
{-# dialect_resources: { builtin: {  } } #-}