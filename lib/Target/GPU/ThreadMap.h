//===- ThreadMap.h - Which thread holds which element -----------*- C++ -*-===//
//
// A thread map says how the threads of a task share the points of a stage. Take
// 32 threads and a tile of 8 x 16, and write a thread's number in bits:
//
//   row    = t4 t3 t2
//   column = t1 t0 r1 r0
//
// Thread 13 is 01101, so it holds row 3 and columns 4 to 7. The two bits that
// it does not supply, r1 and r0, count its four registers. In a tile of 8 x 64,
// two higher bits of the column would count the trips of a loop.
//
// So each bit of a thread's number supplies one bit of one index. This one form
// holds coalesced rows, register tiles and the fragments of the matrix unit.
// Triton calls it a linear layout.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_GPU_THREADMAP_H
#define REFOLD_LIB_TARGET_GPU_THREADMAP_H

#include "refold/Analysis/Contractions.h"
#include "refold/Target/Common/Accesses.h"
#include <map>

namespace refold::simt {

/// The low bits of a thread's number are its lane, and the others its warp.
constexpr unsigned laneBits = 5;
/// Four warps make a group, which can start a product together.
constexpr unsigned groupBits = 7;
/// The widest access of one thread.
constexpr int64_t vectorBytes = 16;
/// The rows, columns and terms that a warp's fragments span. Each of the chip's
/// matrix instructions has this shape, or fewer terms.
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

struct ThreadMap {
  enum MatrixAxis { Row, Column, Term };

  ThreadMap() = default;
  explicit ThreadMap(ScheduleAttr schedule);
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
  /// The thread map in which the matrix unit takes the factor along `side`.
  ThreadMap factor(MatrixAxis side) const;

  Point steps;
  ThreadBits bits;
  /// The axis for each `MatrixAxis`, if the stage runs on the matrix unit.
  SmallVector<int64_t, 3> matrix;
};

/// Whether `op` has a schedule for threads.
bool hasThreadMap(StageOp op);

/// Whether each index of `access` is a constant, or an axis of its own.
bool isPlain(Expr access);
/// Bits over the axes of a plain access as bits over its dimensions, and back.
ThreadBits toDimensions(const ThreadBits &bits, Expr access);
ThreadBits toAxes(const ThreadBits &bits, Expr access);

/// The contraction of a stage on the matrix unit, with the thread map's rows.
Contraction contractionOf(const Stage &stage, const ThreadMap &map);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_THREADMAP_H
