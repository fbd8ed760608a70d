//===- TileValues.h - Expressions over one register tile --------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_TILEVALUES_H
#define REFOLD_LIB_TARGET_CPU_TILEVALUES_H

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "refold/Dialect/Refold/Stage.h"
#include <map>

namespace refold::cpu {

/// A memref as a flat array, with its layout as expressions.
struct FlatView {
  FlatView(ImplicitLocOpBuilder &builder, ExprPool &pool, Value buffer);

  /// Creates the row that a term reads in place of one that is all padding.
  void addFillRow(ImplicitLocOpBuilder &builder, const Stage &stage, Expr read);

  /// Holds i8 for i1 or i4, because a vector of those would be stored as bits.
  Value elements;
  Expr offset;
  Exprs strides, extents;
  DenseMap<Expr, Value> fillRows;
};

/// The part of a stage's domain that one trip of its innermost loop covers.
struct Tile {
  /// The first index along each axis.
  SmallVector<Value> origin;
  /// Elements along each axis, or vectors along `vectorAxis`.
  SmallVector<int64_t> counts;
  int vectorAxis = -1;
  int64_t lanes = 1;
  /// The lanes of the last vector that exist, unless all do.
  Value tailMask;
  /// False while the table of a code is being computed.
  bool looksUpCodes = true;
};

/// A position in a tile, in the units of its counts.
using Point = SmallVector<int64_t, 6>;

/// The points of `tile` along `axes`, with the vector axis varying fastest.
SmallVector<Point> pointsOf(const Tile &tile, AxisSet axes);

/// A scalar that is false if a mask in the epilogue of `stage` hides every sum
/// of `tile`.
Expr mayShowSums(const Stage &stage, const Tile &tile);

/// Four bits of an integer that is read from memory.
struct Code {
  Expr word;
  unsigned shift;
};

/// Creates the values of expressions at the points of a tile, each once. A
/// value that is the same in all lanes is a scalar.
class TileValues {
public:
  TileValues(ImplicitLocOpBuilder &builder, const Stage &stage,
             const std::map<void *, FlatView> &views, Tile tile)
      : builder(builder), stage(stage), views(views), tile(std::move(tile)) {}

  Value get(Expr expr, const Point &point);
  /// Computes each op that needs no total at all of `points` before the next
  /// op. That gives the processor independent work at each step.
  void interleave(ArrayRef<Expr> roots, ArrayRef<Point> points);
  /// Gives an argument its value at a point.
  void set(Expr argument, const Point &point, Value value);
  void store(const Output &output, Expr value, ArrayRef<Point> points);

  /// Asks for the lines of `read`, which is contiguous along the lanes or in
  /// runs.
  void prefetch(Expr read);
  /// Asks for `bytes` from where `access` is at the tile's origin. They are
  /// used once, and should displace nothing from the outer caches.
  void prefetch(Expr access, int64_t bytes);

  /// `value` in every lane, unless it is a vector already.
  Value spread(Value value);
  /// The lanes that exist at `point`, or null if all do.
  Value maskAt(const Point &point) const;
  /// `vector`, with zeros in the other lanes.
  Value clearMissing(Value vector, const Point &point);

private:
  using Key = std::pair<Expr, Point>;
  Key keyOf(Expr expr, Point point);
  bool inLanes(Expr expr) const {
    return tile.vectorAxis >= 0 && expr->uses(tile.vectorAxis);
  }
  VectorType vectorOf(Type element) const {
    return VectorType::get(tile.lanes, element);
  }

  Value create(Expr expr, const Point &point);
  /// The value of a test of axes that are unrolled whole.
  std::optional<bool> decide(Expr condition, const Point &point) const;
  Value createApply(Expr expr, const Point &point);
  /// A faster form of a function of a few bits of a word, or null.
  Value decode(Expr expr, const Point &point);
  Value lookUp(Expr expr, const Code &code, const Point &point);
  /// The word of `code` in lanes of 32 bits, with the code at the bottom.
  Value shiftDown(const Code &code, const Point &point);
  /// The same lanes of 32 bits, of whose origin LLVM then knows nothing.
  Value hideBits(Value words);
  /// `value` in every lane, if it widens a bf16 from memory. Otherwise null.
  Value spreadBFloat(Value value);
  Value createLaneByLane(Expr expr, ValueRange operands);
  /// Lanes of i32 that are negative where tests of indices fail.
  Value createSlack(Expr test, const Point &point);
  Value createRamp(Type element, int64_t step, int64_t start = 0);
  /// How far an index moves from the origin of the tile to `point`.
  int64_t shiftOf(AffineExpr index, const Point &point) const;
  /// The value of an index in the first lane.
  Value firstLane(Expr index, const Point &point);
  Value scalar(Expr expr);

  /// Where an access is at the tile's origin, and how it moves along an axis.
  const FlatView &viewOf(Value buffer) const {
    return views.at(buffer.getAsOpaquePointer());
  }
  Expr stepOf(Expr read, unsigned axis) const;
  Value addressOf(Expr read, const Point &point, int64_t lane = 0);
  Value laneOffsets(Expr read);
  Value loadEveryOther(Value elements, Value address, Value mask,
                       TypedAttr fill);
  /// One load for an i32 that joins neighbouring elements, or null.
  Value loadWord(Expr word, const Point &point);
  Value loadOrFill(Expr read, const Point &point, Value isInside);
  Value load(Expr read, const Point &point);
  void store(Expr place, const Point &point, Value value);
  Value gather(Expr expr, const Point &point);
  /// One short load for a gather such as `s[n, j / 4]` along j, or null.
  Value loadRepeated(Expr gather, const Point &point);
  Value firstOfRow(Expr gather, const Point &point);
  Value allLanesOr(Value mask);

  /// An unrolled axis along which `access` is contiguous, if the lanes are not,
  /// and all of them exist at `point`.
  std::optional<unsigned> findRunAxis(Expr access, const Point &point) const;
  /// The same tile with that axis along the lanes.
  TileValues runsAlong(unsigned axis) const;
  Point runOf(Point point, unsigned axis, int64_t lane) const;
  Value loadTransposed(Expr read, Point point, unsigned axis);
  void storeTransposed(Expr place, Expr value, Point point, unsigned axis);

  ImplicitLocOpBuilder &builder;
  const Stage &stage;
  const std::map<void *, FlatView> &views;
  Tile tile;
  std::map<Key, Value> values;
  DenseMap<Expr, Value> scalars;
  DenseMap<Value, Value> spreads;
};

/// `part`, with -0 less than +0 if it is a maximum or a minimum.
Expr orderZeros(Expr part);

/// A faster form of a maximum or a minimum of two variables, or null.
Expr expandExtreme(Expr part);

Value callIntrinsic(ImplicitLocOpBuilder &builder, const Twine &name, Type type,
                    ValueRange operands);

/// Combines the lanes of each tuple of vectors in `sums`, and returns scalars.
SmallVector<SmallVector<Value>> joinLanes(
    ImplicitLocOpBuilder &builder, SmallVector<SmallVector<Value>> sums,
    function_ref<SmallVector<Value>(ArrayRef<Value>, ArrayRef<Value>)> combine);

/// A reduction in which lane i combines the terms 0 to i: a prefix scan.
struct LaneScan {
  /// The term that belongs to a lane.
  Expr term;
  bool reverse, exclusive;

  /// The totals of `terms`. `identity` fills a vector.
  Value create(ImplicitLocOpBuilder &builder, Value terms, Value identity,
               function_ref<Value(Value, Value)> combine) const;
};

/// `stage` has its schedule.
std::optional<LaneScan> matchLaneScan(const Stage &stage, int64_t lanes);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_TILEVALUES_H
