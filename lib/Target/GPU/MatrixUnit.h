//===- MatrixUnit.h - One step of a contraction as mma.sync -----*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_MATRIXUNIT_H
#define REFOLD_LIB_TARGET_GPU_MATRIXUNIT_H

#include "Model.h"
#include "ThreadValues.h"

namespace refold::simt {

/// Adds the terms of `step` to `sums`, which are at `points`.
void multiplyMatrices(ImplicitLocOpBuilder &builder, const Model &machine,
                      ThreadBlock &block, const Stage &stage, const Step &step,
                      ArrayRef<Point> points, MutableArrayRef<Value> sums);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_MATRIXUNIT_H
