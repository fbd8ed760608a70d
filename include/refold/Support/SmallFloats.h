//===- SmallFloats.h - Floats of 8 bits, as integer arithmetic --*- C++ -*-===//
//
// A small float only stores a number. LLVM has no type for one and sees its
// byte, so each conversion is spelt out on the bits. These are the formats:
//
//                 exponent  fraction  bias  largest  infinity  NaN
//   f8E4M3FN             4         3     7      448  -         0x7F and 0xFF
//   f8E5M2               5         2    15    57344  0x7C      above that
//   f8E4M3FNUZ           4         3     8      240  -         0x80
//   f8E5M2FNUZ           5         2    16    57344  -         0x80
//   f8E8M0FNU            8         0   127    2^127  -         0xFF
//
// The last has no sign and no zero. Narrowing rounds to the nearest, and gives
// NaN for what is out of range and has no infinity to become.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_SUPPORT_SMALLFLOATS_H
#define REFOLD_SUPPORT_SMALLFLOATS_H

#include "mlir/IR/Operation.h"

namespace refold {

/// Whether `type`, or its element, is one of the five.
bool isSmallFloat(mlir::Type type);

/// Computes the arithmetic on small floats under `root` in f32, and spells out
/// each narrowing. After that, ops only move small floats or widen them.
void spellOutNarrowing(mlir::Operation *root);

/// Spells out each `arith.extf` of a small float under `root`.
void spellOutWidening(mlir::Operation *root);

} // namespace refold

#endif // REFOLD_SUPPORT_SMALLFLOATS_H
