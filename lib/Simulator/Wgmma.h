//===- Wgmma.h - The product of a warpgroup ---------------------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_WGMMA_H
#define REFOLD_LIB_SIMULATOR_WGMMA_H

#include "Collectives.h"
#include "Memory.h"

namespace refold::sim {

/// D = A * B + D, with the shape m64nNk16, or m64nNk8 for TF32. `threads` has
/// the operands of each thread of the warpgroup.
llvm::Error multiplyTiles(const Site &site,
                          llvm::ArrayRef<const WgmmaOperands *> threads,
                          Memory &memory, const Viewpoint &viewpoint);

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_WGMMA_H
