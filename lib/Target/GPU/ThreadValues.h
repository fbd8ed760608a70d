//===- ThreadValues.h - Expressions at one thread's points ------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_THREADVALUES_H
#define REFOLD_LIB_TARGET_GPU_THREADVALUES_H

#include "Model.h"
#include "ThreadBlock.h"

namespace refold::simt {

/// The part of a stage's domain that the threads cover in one trip.
struct Step {
  ThreadMap map;
  /// The first index along each axis, which its step divides. Null for 0.
  SmallVector<Value> origin;
  /// The axes along which all of the step lies within the stage.
  AxisSet whole = 0;
};

/// Creates the values of expressions at the points of a step, each once. A
/// point beyond the stage has some value, but touches no memory that it could
/// not.
class ThreadValues {
public:
  ThreadValues(ImplicitLocOpBuilder &builder, ThreadBlock &block,
               const Stage &stage, Step step)
      : builder(builder), block(block), stage(stage), step(std::move(step)) {}

  Value get(Expr expr, const Point &point, ArrayRef<Value> arguments = {});
  /// Whether the point is within the stage along `axes`, or null if it is for
  /// all threads.
  Value isWithin(const Point &point, AxisSet axes);

  /// Of the threads that share a point, one stores its value.
  void store(Expr place, PointValues at);
  /// Starts to copy `source` to `place`, unless it has to go through registers.
  LogicalResult fetch(Expr source, Expr place);
  /// The address in a tile at which a group of warps starts the step. `groups`
  /// are the bits that tell them apart, and must be clear of the swizzle.
  Value pointToStart(Expr access, const ThreadBits &groups);

private:
  static Point restrict(Point point, AxisSet axes);
  /// `dependent` holds the arguments, and the parts that use them.
  Value evaluate(Expr expr, const Point &point,
                 DenseMap<Expr, Value> &dependent);
  Value createApply(Expr expr, ValueRange operands);

  /// A linear index at the thread's first point and without its constant, and
  /// the rest of it at `point`.
  Value baseOf(AffineExpr index);
  int64_t shiftOf(AffineExpr index, const Point &point) const;
  Value isNonNegative(AffineExpr index, const Point &point);
  Value both(Value left, Value right);
  Value add(Value index, int64_t shift);

  /// An element of a flat memref.
  struct Address {
    Value elements, position;
  };
  /// Neighbours along an axis, which are accessed as one vector.
  struct Run {
    int64_t axis = -1, length = 1;
  };
  /// An access to a buffer as a flat array, at the thread's first point.
  struct Strided {
    Value elements, first;
    SmallVector<Value> strides;
  };
  const Strided &stridedOf(Expr access);
  /// The flat memref of a tile or of registers.
  Value elementsOf(Expr access);
  Value registerOf(Expr access, const Point &point, ArrayRef<int64_t> pitches);
  Value positionInTile(Expr access, const Point &point, const SharedTile &tile,
                       const ThreadBits &bits);
  /// The `indices` of a gather are evaluated, unless they are given.
  Address addressOf(Expr access, const Point &point,
                    ArrayRef<Value> indices = {});
  Run runOf(Expr access, bool writes) const;
  Value isInsidePadding(Expr access, const Point &point);
  Value isOwner(const Point &point);

  SmallVector<Value> loadRun(Expr access, const Point &point, int64_t length,
                             ArrayRef<Value> indices = {});
  /// These two remember every element that they load.
  void load(Expr access, Point point);
  void loadMatrices(Expr access, Point point, const ThreadBlock::Memory &memory,
                    const SharedTile::Access &plan);

  ImplicitLocOpBuilder &builder;
  ThreadBlock &block;
  const Stage &stage;
  Step step;

  std::map<std::pair<Expr, Point>, Value> values;
  DenseMap<AffineExpr, Value> bases, narrowBases;
  DenseMap<std::pair<AffineExpr, int64_t>, Value> tests;
  std::map<std::pair<Expr, int64_t>, Value> tilePositions;
  DenseMap<Expr, Strided> strided;
  DenseMap<Expr, Value> slots;
  Value firstOfPoint;
};

/// Global memory is written in sectors of 32 bytes, and a row of a fragment of
/// halves fills only half of one. If a warp's runs along `axis` are that short,
/// its lanes trade `values` so that they double. Returns the new thread map.
std::optional<ThreadMap> fillSectors(ImplicitLocOpBuilder &builder,
                                     ThreadBlock &block, const Stage &stage,
                                     ThreadMap map, unsigned axis,
                                     PointValues &values);

/// Adds the terms of `step` to `sums`, which are at `points`.
void multiplyMatrices(ImplicitLocOpBuilder &builder, const Model &machine,
                      ThreadBlock &block, const Stage &stage, const Step &step,
                      ArrayRef<Point> points, MutableArrayRef<Value> sums);

/// The same with `wgmma`, unless the step or its tiles do not suit that.
LogicalResult multiplyInGroups(ImplicitLocOpBuilder &builder,
                               const Model &machine, ThreadBlock &block,
                               const Stage &stage, const Step &step,
                               ArrayRef<Point> points,
                               MutableArrayRef<Value> sums);

/// Replaces the stages of `kernel`, which have thread maps.
void lowerStages(LoopOp kernel, ThreadBlock &block);

/// Rewrites `root` of `stage` to what the hardware computes.
Expr prepare(const Stage &stage, Expr root);

/// Whether the op of a prepared expression is one special instruction.
bool isNative(Expr part);
Value createNative(ImplicitLocOpBuilder &builder, Expr part,
                   ValueRange operands);

/// `value` as the lane has it whose number differs in the bits of `mask`.
Value createShuffle(ImplicitLocOpBuilder &builder, Value value, int32_t mask);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_THREADVALUES_H
