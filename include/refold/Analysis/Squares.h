//===- Squares.h - Tensors that outgrow their sources -----------*- C++ -*-===//
//
// A square is a stage's result that is larger than what it is made from. The
// scores Q K^T of 2,048 tokens with heads of 64 are 16 times as large as Q and
// K together. A map of a square, such as its masked exponential, is one too.
// Its two sides need not be equal, and it may have further dimensions.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_SQUARES_H
#define REFOLD_ANALYSIS_SQUARES_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

struct Square {
  /// From this growth on, computing a square again beats storing it.
  static constexpr double farGrowth = 4;
  /// Memory is at stake, so a dynamic length is taken to be long. A dynamic
  /// number of terms is taken to be the size of a head.
  static constexpr int64_t longExtent = 4096, headExtent = 64;

  /// Its size, over that of what it is made from.
  double growth;
  /// The two dimensions that it grows along, such as the queries and the keys.
  std::array<unsigned, 2> sides;
  /// Whether computing it takes a reduction, as a product does.
  bool isCostly;
};

/// Its answers hold only while the IR stays as it is.
class Squares {
public:
  explicit Squares(ExprPool &pool) : pool(pool) {}

  /// Null if `value` is no square.
  std::optional<Square> find(Value value);

  /// Lifts each op once.
  const Stage &stageOf(StageOp op) {
    return stages.try_emplace(op, pool, op).first->second;
  }

  /// Whether `value` is a square, and takes more than `bytes` in all.
  bool isLarger(Value value, double bytes);

  /// The same, if it is also at least `farGrowth` times its sources.
  bool isFar(Value value, double bytes) {
    return isLarger(value, bytes) && find(value)->growth >= Square::farGrowth;
  }

  /// Whether the square `value` only ever leads to results that are no squares.
  /// Then nothing needs it whole.
  bool isTransient(Value value);

  /// Whether `access` reads just a few elements of a square, such as its
  /// diagonal or one of each row.
  bool isSparse(const Stage &reader, Expr access);

  /// `root` with each map that is a square inlined.
  Expr expand(Expr root);

private:
  std::optional<Square> classifyMap(const Stage &stage);
  std::optional<Square> classifyReduction(const Stage &stage);
  /// The square that `stage` is by its own growth, if that is over `least`.
  std::optional<Square> measure(const Stage &stage, double least);
  /// The square that `read` reads, with its sides as dimensions of `stage`.
  std::optional<Square> inherit(const Stage &stage, Expr read);

  ExprPool &pool;
  std::map<Operation *, Stage> stages;
  DenseMap<Value, std::optional<Square>> known;
  unsigned depth = 0;
};

/// The axes that dimension `dim` of a read or a gather varies along.
AxisSet axesAt(Expr access, unsigned dim);

/// Whether `access` reads each element of a stage's result, with an axis of
/// `reader` for each dimension.
bool isWhole(const Stage &reader, Expr access);

} // namespace refold

#endif // REFOLD_ANALYSIS_SQUARES_H
