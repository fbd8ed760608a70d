//===- FillSectors.h - Trading values for wider stores ----------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_FILLSECTORS_H
#define REFOLD_LIB_TARGET_GPU_FILLSECTORS_H

#include "ThreadBlock.h"

namespace refold::simt {

/// Global memory is written in sectors of 32 bytes, and a row of a fragment of
/// halves fills only half of one. If a warp's runs along `axis` are that short,
/// its lanes trade `values` so that they double. Returns the new thread map.
std::optional<ThreadMap> fillSectors(ImplicitLocOpBuilder &builder,
                                     ThreadBlock &block, const Stage &stage,
                                     ThreadMap map, unsigned axis,
                                     PointValues &values);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_FILLSECTORS_H
