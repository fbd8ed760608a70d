func.func @kernel(%arg0: tensor<200x2x64xbf16>, %arg1: tensor<2x200x64xf32>, %arg2: tensor<2x200x64xf32>, %arg3: tensor<2x200x64xf32>, %arg4: tensor<2x200xf32>, %arg5: tensor<2x64x64xf32>) -> (tensor<200x2xf32>, tensor<2x64x64xf32>, tensor<200x2x64xbf16>, tensor<200x2x64xbf16>, tensor<200x2x64xbf16>) {
%v0 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %arg0[%i1, %i0, %i2] : tensor<200x2x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v1 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %arg1[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v2 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %arg2[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v3 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %arg3[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v4 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %arg4[%i1, %i0] : tensor<2x200xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v5 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v0[%i0, %i1, %i2] : tensor<2x200x64xbf16>) { %s0 = arith.extf %x0 : bf16 to f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v6 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v5[%i1, %i0, %i2] : tensor<2x200x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v7 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64)  { %s0 = arith.constant 0.00000000000000000e+00 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v8 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v6[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v9 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v1[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v10 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v2[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v11 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v3[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v12 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %v4[-1 * %i0 + 199, %i1] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v13 = tensor.empty() : tensor<200x2x64xf32>
%v14 = tensor.empty() : tensor<200x2x64x64xf32>
%v15_0, %v15_1, %v15_2 = refold.loop (%step15, %step15_size) = 200 by 1 carry(%carried15_0 = %arg5 : tensor<2x64x64xf32>, %carried15_1 = %v13 : tensor<200x2x64xf32>, %carried15_2 = %v14 : tensor<200x2x64x64xf32>) {
%v16 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v1[%step15, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v17 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v2[%step15, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v18 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v3[%step15, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v19 = refold.map_reduce (%i0 = 2) ins(%x0 = %v4[%step15, %i0] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0] : tensor<2xf32>)
%v20 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v19[%i0] : tensor<2xf32>, %x1 = %carried15_0[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v21 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v17[%i0, %i1] : tensor<2x64xf32>, %x1 = %v18[%i0, %i2] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v22 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v20[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v21[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v23 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v16[%i0, %i1] : tensor<2x64xf32>, %x1 = %v22[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v24 = arith.constant 0.00000000000000000e+00 : f32
%v25 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v23[%i0, %i2, %i1] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v24 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v26 = refold.accumulate %v25 into %carried15_1[%step15, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v27 = refold.accumulate %carried15_0 into %carried15_2[%step15, 0, 0, 0] : tensor<2x64x64xf32> into tensor<200x2x64x64xf32>
refold.yield %v22, %v26, %v27 : tensor<2x64x64xf32>, tensor<200x2x64xf32>, tensor<200x2x64x64xf32>
}
%v30 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v15_1[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v31 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64, %i3 = 64) ins(%x0 = %v15_2[%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>)
%v32 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64, %i3 = 64) ins(%x0 = %v31[-1 * %i0 + 199, %i1, %i2, %i3] : tensor<200x2x64x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2, %i3] : tensor<200x2x64x64xf32>)
%v33 = tensor.empty() : tensor<200x2x64xf32>
%v34 = tensor.empty() : tensor<200x2x64xf32>
%v35 = tensor.empty() : tensor<200x2x64xf32>
%v36 = tensor.empty() : tensor<200x2xf32>
%v37_0, %v37_1, %v37_2, %v37_3, %v37_4 = refold.loop (%step37, %step37_size) = 200 by 1 carry(%carried37_0 = %v7 : tensor<2x64x64xf32>, %carried37_1 = %v33 : tensor<200x2x64xf32>, %carried37_2 = %v34 : tensor<200x2x64xf32>, %carried37_3 = %v35 : tensor<200x2x64xf32>, %carried37_4 = %v36 : tensor<200x2xf32>) {
%v38 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v8[%step37, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v39 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v9[%step37, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v40 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v10[%step37, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v41 = refold.map_reduce (%i0 = 2, %i1 = 64) ins(%x0 = %v11[%step37, %i0, %i1] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<2x64xf32>)
%v42 = refold.map_reduce (%i0 = 2) ins(%x0 = %v12[%step37, %i0] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0] : tensor<2xf32>)
%v43 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v32[%step37, %i0, %i1, %i2] : tensor<200x2x64x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v44 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v38[%i0, %i2] : tensor<2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v45 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v44[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v39[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v46 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v42[%i0] : tensor<2xf32>, %x1 = %v43[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v47 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v40[%i0, %i1] : tensor<2x64xf32>, %x1 = %v41[%i0, %i2] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v48 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v46[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v47[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v49 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v44[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v48[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v50 = arith.constant 0.00000000000000000e+00 : f32
%v51 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v49[%i0, %i1, %i2] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v50 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v52 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %carried37_0[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v45[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.addf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v53 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v52[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v40[%i0, %i1] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v54 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v52[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v41[%i0, %i2] : tensor<2x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v55 = arith.constant 0.00000000000000000e+00 : f32
%v56 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v54[%i0, %i1, %i2] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v55 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v57 = arith.constant 0.00000000000000000e+00 : f32
%v58 = refold.map_reduce (%i0 = 2, %i1 = 64, reduce %i2 = 64) ins(%x0 = %v53[%i0, %i2, %i1] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v57 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0, %i1] : tensor<2x64xf32>)
%v59 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v52[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v42[%i0] : tensor<2xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v60 = refold.map_reduce (%i0 = 2, %i1 = 64, %i2 = 64) ins(%x0 = %v52[%i0, %i1, %i2] : tensor<2x64x64xf32>, %x1 = %v43[%i0, %i1, %i2] : tensor<2x64x64xf32>) { %s0 = arith.mulf %x0, %x1 : f32 refold.yield %s0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x64x64xf32>)
%v61 = arith.constant 0.00000000000000000e+00 : f32
%v62 = refold.map_reduce (%i0 = 2, reduce %i1 = 64, reduce %i2 = 64) ins(%x0 = %v60[%i0, %i1, %i2] : tensor<2x64x64xf32>) {  refold.yield %x0 : f32 } from(%v61 : f32) combine(%total0: f32, %term0: f32) { %c0 = arith.addf %total0, %term0 : f32 refold.yield %c0 : f32 } outs([%i0] : tensor<2xf32>)
%v63 = refold.accumulate %v51 into %carried37_1[%step37, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v64 = refold.accumulate %v56 into %carried37_2[%step37, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v65 = refold.accumulate %v58 into %carried37_3[%step37, 0, 0] : tensor<2x64xf32> into tensor<200x2x64xf32>
%v66 = refold.accumulate %v62 into %carried37_4[%step37, 0] : tensor<2xf32> into tensor<200x2xf32>
refold.yield %v59, %v63, %v64, %v65, %v66 : tensor<2x64x64xf32>, tensor<200x2x64xf32>, tensor<200x2x64xf32>, tensor<200x2x64xf32>, tensor<200x2xf32>
}
%v69 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v37_1[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v70 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v37_2[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v71 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v37_3[%i0, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v72 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %v37_4[%i0, %i1] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v73 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v69[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v74 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v70[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v75 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v71[-1 * %i0 + 199, %i1, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<200x2x64xf32>)
%v76 = refold.map_reduce (%i0 = 200, %i1 = 2) ins(%x0 = %v72[-1 * %i0 + 199, %i1] : tensor<200x2xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1] : tensor<200x2xf32>)
%v77 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v75[%i1, %i0, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v78 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v74[%i1, %i0, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v79 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v73[%i1, %i0, %i2] : tensor<200x2x64xf32>) {  refold.yield %x0 : f32 }  outs([%i0, %i1, %i2] : tensor<2x200x64xf32>)
%v80 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v77[%i0, %i1, %i2] : tensor<2x200x64xf32>) { %s0 = arith.truncf %x0 : f32 to bf16 refold.yield %s0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v81 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v78[%i0, %i1, %i2] : tensor<2x200x64xf32>) { %s0 = arith.truncf %x0 : f32 to bf16 refold.yield %s0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v82 = refold.map_reduce (%i0 = 2, %i1 = 200, %i2 = 64) ins(%x0 = %v79[%i0, %i1, %i2] : tensor<2x200x64xf32>) { %s0 = arith.truncf %x0 : f32 to bf16 refold.yield %s0 : bf16 }  outs([%i0, %i1, %i2] : tensor<2x200x64xbf16>)
%v83 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v80[%i1, %i0, %i2] : tensor<2x200x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<200x2x64xbf16>)
%v84 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v81[%i1, %i0, %i2] : tensor<2x200x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<200x2x64xbf16>)
%v85 = refold.map_reduce (%i0 = 200, %i1 = 2, %i2 = 64) ins(%x0 = %v82[%i1, %i0, %i2] : tensor<2x200x64xbf16>) {  refold.yield %x0 : bf16 }  outs([%i0, %i1, %i2] : tensor<200x2x64xbf16>)
return %v76, %v37_0, %v83, %v84, %v85 : tensor<200x2xf32>, tensor<2x64x64xf32>, tensor<200x2x64xbf16>, tensor<200x2x64xbf16>, tensor<200x2x64xbf16>
}
{-# dialect_resources: { builtin: {  } } #-}