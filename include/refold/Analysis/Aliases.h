//===- Aliases.h - Alias analysis of buffers and accesses -------*- C++ -*-===//
//
// Each buffer is traced through views, casts, selects and control flow to its
// origins, such as an allocation or an argument. Two arguments may alias each
// other and any global, unless one has the attribute `llvm.noalias`.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_ALIASES_H
#define REFOLD_ANALYSIS_ALIASES_H

#include "refold/Analysis/Effects.h"

namespace refold {

/// The values that `buffer` may be a view of: allocations, globals, arguments,
/// and results of ops that the analysis cannot see through.
llvm::SmallVector<mlir::Value> getOrigins(mlir::Value buffer);

/// Whether an origin is fresh memory, such as an `alloc` or an attribution of a
/// kernel.
bool isAllocation(mlir::Value origin);
/// Whether an origin is handed to its function by the caller.
bool isArgument(mlir::Value origin);

bool mayShareOrigin(llvm::ArrayRef<mlir::Value> a,
                    llvm::ArrayRef<mlir::Value> b);

/// Whether two buffers may share an element, in any iterations of the loops
/// that define them. Null stands for any memory.
bool mayAlias(mlir::Value a, mlir::Value b);

/// Whether equal indices reach the same element in both.
bool isSameView(mlir::Value a, mlir::Value b);

/// Whether the memory of an allocation may be reached other than through the
/// views of it in its function: by a callee, the caller or a stored pointer.
bool mayEscape(mlir::Value allocation);

/// Whether `origin` may be freed before `op` runs. That is so if a view of it
/// is deallocated or passed to a call, unless that surely comes after `op`.
bool mayBeFreedBefore(mlir::Value origin, mlir::Operation *op);

/// Whether only the thread that runs `user` reaches `buffer`, and only through
/// accesses that name it. Calls, barriers and atomics then leave it alone.
bool isThreadPrivate(mlir::Value buffer, mlir::Operation *user);

/// A cached `isThreadPrivate`, valid while no buffer gains a use that escapes.
class ThreadPrivacy {
public:
  bool isPrivate(mlir::Value buffer, mlir::Operation *user);

private:
  llvm::DenseMap<mlir::Value, bool> escapes;
};

/// Whether the regions of `op` may run on other threads than `op` does.
bool startsThreads(mlir::Operation *op);

/// Whether two accesses may touch the same element. An SSA value that both use
/// is taken to be equal in both, unless it is defined inside the op `varying`.
bool mayOverlap(const Access &a, const Access &b,
                mlir::Operation *varying = nullptr);

/// Whether `a`, each time it runs, touches every element that `b` may touch.
bool covers(const Access &a, const Access &b);

} // namespace refold

#endif // REFOLD_ANALYSIS_ALIASES_H
