//===- Layout.h - How threads share the points of a stage -------*- C++ -*-===//
//
// An index along an axis is a binary number. Each bit of a thread's number
// supplies one bit of one index. The other bits below a step count the thread's
// registers, and those above it count the trips of a loop. This one form holds
// coalesced rows, register tiles and the fragments of the matrix unit.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_GPU_LAYOUT_H
#define REFOLD_LIB_TARGET_GPU_LAYOUT_H

#include "refold/Analysis/Contractions.h"
#include <map>

namespace refold::simt {

/// The low bits of a thread's number are its lane, and the others its warp.
constexpr unsigned laneBits = 5;
/// The widest access of one thread.
constexpr int64_t vectorBytes = 16;
/// The rows, columns and terms of one instruction of the matrix unit.
constexpr std::array<int64_t, 3> matrixShape = {16, 8, 16};

/// A thread with this bit is `stride` further along `axis`, if there is one.
struct ThreadBit {
  int64_t axis = -1, stride = 0;

  explicit operator bool() const { return axis >= 0; }
  bool isOn(AxisSet axes) const { return *this && (axes & axisBit(axis)); }
  bool operator==(const ThreadBit &) const = default;
};
using ThreadBits = SmallVector<ThreadBit, 8>;

/// The lanes of a fragment of the matrix unit. Each holds a pair of columns,
/// four of them a row, and the warp eight rows.
ThreadBits fragmentLanes(int64_t row, int64_t column);

/// An offset along each axis.
using Point = SmallVector<int64_t, 6>;
using PointValues = std::map<Point, Value>;

Point addPoints(Point left, const Point &right);

struct Layout {
  enum MatrixAxis { Row, Column, Term };

  Layout() = default;
  explicit Layout(ScheduleAttr schedule);
  ScheduleAttr toSchedule(MLIRContext *context) const;

  /// The bits of an index along `axis` that come from the thread's number.
  int64_t maskOf(unsigned axis) const;
  /// The bits of a thread's number that move it along one of `axes`.
  int64_t bitsOn(AxisSet axes) const;
  /// Whether one thread holds both indices that differ in `stride`.
  bool inRegisters(unsigned axis, int64_t stride) const {
    return stride < steps[axis] && !(maskOf(axis) & stride);
  }
  /// How many neighbours along `axis` one thread holds.
  int64_t runOf(unsigned axis) const;
  /// The points of one thread along `axes`, in row-major order, without those
  /// that lie beyond the stage for every thread.
  SmallVector<Point> pointsOf(const Stage &stage, AxisSet axes) const;

  /// Whether its lanes are `fragmentLanes`, with the pair in registers.
  bool holdsFragment(int64_t row, int64_t column) const;
  /// The layout in which the matrix unit takes the factor along `side`.
  Layout factor(MatrixAxis side) const;

  Point steps;
  ThreadBits bits;
  /// The axis for each `MatrixAxis`, if the stage runs on the matrix unit.
  SmallVector<int64_t, 3> matrix;
};

/// Whether `op` has a schedule for threads.
bool hasLayout(StageOp op);

/// Whether each index of `access` is a constant, or an axis of its own.
bool isPlain(Expr access);
/// Bits over the axes of a plain access as bits over its dimensions, and back.
ThreadBits toDimensions(const ThreadBits &bits, Expr access);
ThreadBits toAxes(const ThreadBits &bits, Expr access);

/// The outputs of `op`, as reads of the places that they go to.
Exprs placesOf(StageOp op, const Stage &stage);

/// The contraction of a stage on the matrix unit, with the layout's rows.
Contraction contractionOf(const Stage &stage, const Layout &layout);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_LAYOUT_H
