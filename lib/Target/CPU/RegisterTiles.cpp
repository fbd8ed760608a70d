//===- RegisterTiles.cpp - The lanes and the unrolling of one stage -------===//

#include "RegisterTiles.h"
#include "Borders.h"
#include "DotProducts.h"
#include "Packing.h"
#include "ThinProducts.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"

using namespace refold;
using namespace refold::cpu;

/// The best parallel axis along which some vector of the term can be reused.
/// That vector has to vary along the axes that are `taken`.
static std::optional<unsigned>
findRowAxis(const Stage &stage, unsigned vectorAxis, AxisSet taken = 0) {
  std::optional<unsigned> best;
  // A factor that is computed from the indices will be packed.
  Exprs reads = readsOf(stage.terms());
  if (std::optional<Contraction> product = matchContraction(stage))
    reads.append({product->left, product->right});
  // Rows that are neighbours in memory share their lines.
  auto merit = [&](unsigned axis) {
    constexpr int64_t enough = 7;
    int64_t extent = estimate(stage.axes[axis].extent);
    bool adjoin = extent >= enough && llvm::any_of(reads, [&](Expr read) {
                    return read->isRead() && (isContiguous(read, axis) ||
                                              takesEveryOther(read, axis));
                  });
    return std::pair(adjoin, extent);
  };
  for (auto [position, axis] : llvm::enumerate(stage.axes)) {
    auto isShared = [&](Expr read) {
      return read->uses(vectorAxis) && !read->uses(position) &&
             (read->axes & taken) == taken &&
             (read->axes & stage.reductionAxes());
    };
    if (!axis.reduces && llvm::any_of(reads, isShared) &&
        (!best || merit(position) >= merit(*best)))
      best = position;
  }
  return best;
}

/// The axis that the vectors of an outer product lack, in a short map such as
/// `s[i, j] + x[i] * y[j]`. Its rows can share their loads, which would
/// otherwise take longer than the arithmetic.
static std::optional<unsigned> findOuterAxis(const Stage &stage,
                                             unsigned vectorAxis) {
  constexpr double fewOps = 6;
  Exprs reads = readsOf(stage.values());
  if (countOps(stage.values()) > fewOps)
    return std::nullopt;
  for (Expr row : reads)
    for (Expr column : reads)
      if (AxisSet rows = row->axes & ~column->axes; column->uses(vectorAxis) &&
                                                    !row->uses(vectorAxis) &&
                                                    llvm::has_single_bit(rows))
        return llvm::countr_zero(rows);
  return std::nullopt;
}

/// Another axis along which `access` is contiguous, and that the tile can
/// unroll. The vectors along it are then transposed in registers.
static std::optional<unsigned> findTransposeAxis(const Stage &stage,
                                                 Expr access,
                                                 const InnerDims &innerDims,
                                                 bool copied = false) {
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if ((!axis.reduces || copied) && access->isRead() &&
        estimate(axis.extent) > 1 && isContiguous(access, position, innerDims))
      return position;
  return std::nullopt;
}

/// Whether some index of the term adds `axis` to one of `taps`.
static bool slides(const Stage &stage, unsigned axis, AxisSet taps) {
  return llvm::any_of(readsOf(stage.terms()), [&](Expr read) {
    return llvm::any_of(read->indices, [&](AffineExpr index) {
      return index.isFunctionOfDim(axis) &&
             (stage.pool->index(index)->axes & taps);
    });
  });
}

static double opsAlong(StageOp op, const Stage &stage, unsigned axis,
                       int64_t lanes, const InnerDims &innerDims) {
  constexpr double narrowSlowdown = 1.25, windowSlowdown = 1.1;
  // What it takes to load one vector in these ways, and to reduce one.
  double gather = 3 * lanes, transpose = 0.8 * lanes, shuffle = 3, across = 16;
  std::optional<unsigned> row = findRowAxis(stage, axis);
  // A copy can unroll any axis, and a tile of sums only its rows.
  auto opsOf = [&](Expr access, bool copied) {
    if (takesEveryOther(access, axis, innerDims) &&
        !llvm::is_contained(placesOf(stage, op), access))
      return shuffle;
    std::optional<unsigned> other =
        findTransposeAxis(stage, access, innerDims, copied);
    if (!other || !(copied || !stage.reduces() || other == row))
      return gather;
    return std::max(transpose,
                    2.0 * lanes / estimate(stage.axes[*other].extent));
  };
  auto accessOps = [&](ArrayRef<Expr> roots, bool inTerm) {
    double ops = 0;
    walk(roots, [&](Expr part) {
      if (!part->source || !part->uses(axis) ||
          isContiguous(part, axis, innerDims) ||
          (inTerm && findPanelDim(stage, part, axis)))
        return;
      double reuse = inTerm ? reuseOf(op, stage, part, axis) : 1;
      ops += isWorthPacking(reuse) ? opsOf(part, true) / reuse
                                   : opsOf(part, false);
    });
    return ops;
  };

  int64_t extent = estimate(stage.axes[axis].extent);
  double share = double(llvm::divideCeil(extent, lanes)) / extent;
  double outputs = volumeOf(stage, stage.parallelAxes()), ops = 0;
  if (stage.reduces())
    ops = volumeOf(stage, stage.allAxes()) * share *
          (countOps(stage.terms()) + accessOps(stage.terms(), true));
  // A tile that is one vector wide has a broadcast for each product.
  if (row && extent <= lanes && !stage.axes[axis].reduces)
    ops *= narrowSlowdown;
  // The vectors of a window straddle lines.
  if (!stage.axes[axis].reduces && slides(stage, axis, stage.reductionAxes()))
    ops *= windowSlowdown;
  double finish = findSwitchAxis(stage) == axis ? countOps(stage.values())
                                                : countOutputOps(stage);
  // Across the lanes, each result costs a chain of shuffles and scalar code.
  if (stage.axes[axis].reduces)
    return ops + outputs * (across + finish);
  for (const Exprs &roots :
       {stage.values(), stage.inits(), placesOf(stage, op)})
    finish += accessOps(roots, false);
  return ops + outputs * share * finish;
}

LaneChoice cpu::chooseLanes(StageOp op, const Stage &stage, TargetAttr target,
                            const InnerDims &innerDims) {
  // Scalar code waits for each step of a reduction.
  LaneChoice best{-1,
                  volumeOf(stage, stage.allAxes()) *
                      (countOps(stage.roots()) + (stage.reduces() ? 4 : 2))};
  bool reorders = mayReorder(stage), streams = streamsItsMatrix(stage);
  // Its count of ops would hide that its factors are decoded only once.
  bool decodes = decodesPanels(stage);
  for (auto [position, axis] : llvm::enumerate(stage.axes)) {
    if ((streams && !matchStream(stage, position)) || (decodes && axis.reduces))
      continue;
    if (axis.reduces && !reorders)
      continue;
    double ops =
        opsAlong(op, stage, position, lanesOf(stage, target), innerDims);
    if (ops <= best.ops)
      best = {int(position), ops};
  }
  return best;
}

/// The time of one step for `all` rows, in tiles of `rows` by `width` vectors.
/// A short tile takes as long as one with enough sums to hide their latency,
/// and enough rows to hide the loads of its vectors from L2.
static double timeOfRows(int64_t all, int64_t rows, int64_t width) {
  constexpr double fewestSums = 9, fewestRows = 4.4;
  auto timeOf = [&](double count) {
    return std::max(std::max(count, fewestRows) * width, fewestSums);
  };
  int64_t whole = all / rows, rest = all % rows;
  return whole * timeOf(rows) + (rest ? timeOf(rest) : 0);
}

/// The rows of a tile that is `width` vectors wide.
static int64_t balanceRows(OpFoldResult extent, int64_t width, int64_t most) {
  int64_t all = estimate(extent), best = most;
  for (int64_t rows = most - 1; rows > most / 2; --rows)
    if (timeOfRows(all, rows, width) < 0.98 * timeOfRows(all, best, width))
      best = rows;
  return best;
}

/// Taps that meet only padding are skipped along each axis of an image but that
/// of the rows. So an axis with no window, such as the batch, may be faster,
/// and a narrower tile may take it whole. Returns the axis and the width.
static std::pair<unsigned, int64_t>
chooseRowsAtBorders(const Stage &stage, unsigned row, unsigned vectorAxis,
                    int64_t width, int64_t sums) {
  constexpr int64_t leastWidth = 2;
  auto timeAlong = [&](unsigned axis, int64_t vectors) {
    OpFoldResult extent = stage.axes[axis].extent;
    int64_t rows = balanceRows(
        extent, vectors,
        std::clamp<int64_t>(sums / vectors, 1, mostRows(stage, axis)));
    return timeOfRows(estimate(extent), rows, vectors) / vectors /
           estimate(extent) / (1 - paddedShare(stage, axis));
  };
  std::pair best(row, width);
  if (llvm::none_of(llvm::seq(stage.axes.size()), [&](unsigned axis) {
        return paddedShare(stage, axis) > 0;
      }))
    return best;
  AxisSet filter = 0;
  for (Expr read : readsOf(stage.terms()))
    filter |= read->uses(vectorAxis) ? read->axes : 0;
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    for (int64_t vectors : {width, width / 2})
      if (!axis.reduces && !(filter & axisBit(position)) &&
          (vectors == width || (vectors >= leastWidth && width % 2 == 0)) &&
          boundOf(axis.extent) &&
          !slides(stage, position, stage.reductionAxes()) &&
          timeAlong(position, vectors) <
              0.98 * timeAlong(best.first, best.second))
        best = {position, vectors};
  return best;
}

/// Whether the axis `terms` is a window's few taps, or spans one vector and
/// shares an index with the lanes, as in a triangle. Unrolled whole, those have
/// constant masks.
static bool masksBecomeConstant(const Stage &stage, unsigned terms,
                                unsigned vectorAxis, int64_t lanes) {
  constexpr int64_t fewTaps = 7;
  int64_t count = estimate(stage.axes[terms].extent);
  if (slides(stage, vectorAxis, axisBit(terms)))
    return count <= fewTaps;
  return count <= lanes && estimate(stage.axes[vectorAxis].extent) <= lanes &&
         anyPart(stage.terms(), [&](Expr part) {
           return part->kind == ExprKind::Index && part->uses(terms) &&
                  part->uses(vectorAxis);
         });
}

bool cpu::hasLightTerms(const Stage &stage) {
  return countOps(stage.terms()) <= 4;
}

int64_t cpu::mostRows(const Stage &stage, unsigned row) {
  constexpr int64_t cacheWays = 8, addressRegisters = 12;
  return llvm::any_of(
             readsOf(stage.terms()),
             [&](Expr read) { return fallsInOneSet(read, axisBit(row)); })
             ? cacheWays
             : addressRegisters;
}

ScheduleAttr cpu::chooseRegisterTile(const Stage &stage, int vectorAxis,
                                     TargetAttr target) {
  constexpr double longBody = 48;
  SmallVector<int64_t> unroll(stage.axes.size(), 1);
  auto done = [&] {
    return ScheduleAttr::get(target.getContext(), vectorAxis, unroll);
  };
  if (vectorAxis < 0) {
    // A loop would cost more than the few scalars of a tile's rows.
    if (stage.axes.size() == 1 && !stage.reduces())
      if (int64_t count = estimate(stage.axes[0].extent); count <= 4)
        unroll[0] = std::max<int64_t>(count, 1);
    return done();
  }
  int64_t lanes = lanesOf(stage, target),
          registers = target.getVectorRegisters();
  int64_t vectors =
      llvm::divideCeil(estimate(stage.axes[vectorAxis].extent), lanes);
  auto set = [&](unsigned axis, int64_t wanted) {
    int64_t available =
        int(axis) == vectorAxis ? vectors : estimate(stage.axes[axis].extent);
    return unroll[axis] =
               std::clamp<int64_t>(std::min<int64_t>(wanted, 64), 1, available);
  };

  if (!stage.reduces()) {
    std::optional<unsigned> cases = findSwitchAxis(stage);
    if (cases && int(*cases) != vectorAxis)
      set(*cases, estimate(stage.axes[*cases].extent));
    if (Expr access = findTransposed(stage, vectorAxis))
      if (std::optional<unsigned> other =
              findTransposeAxis(stage, access, InnerDims());
          other && unroll[*other] == 1)
        set(*other, lanes);
    if (llvm::product_of(unroll) > 1)
      return done();
    // Several independent chains hide the latency of a long one.
    set(vectorAxis, countOps(stage.values()) > longBody ? 2 : 4);
    if (std::optional<unsigned> row = findOuterAxis(stage, vectorAxis))
      set(*row, registers / 2 / unroll[vectorAxis]);
    return done();
  }

  if (std::optional<ThinProduct> stream = matchStream(stage, vectorAxis)) {
    std::optional<DotProduct> dot = matchDotProduct(stage, vectorAxis, target);
    unroll =
        chooseStreamTile(stage, *stream, vectorAxis,
                         lanes * (dot ? dot->instruction->terms : 1), target);
    return done();
  }

  // Three quarters of the registers hold sums. The rest hold the vectors of one
  // step, and a broadcast.
  bool light =
      hasLightTerms(stage) || matchDotProduct(stage, vectorAxis, target);
  int64_t registersInSum = 0;
  for (Expr term : stage.terms())
    registersInSum += llvm::divideCeil(lanes * 8 * bytesOf(term->type),
                                       target.getVectorBits());
  // A polynomial is one long chain, and it takes eight to fill two pipelines.
  bool chained =
      anyPart(stage.terms(), isHeavy) && countOps(stage.terms()) <= longBody;
  int64_t sums = (light ? registers * 3 / 4 : chained ? 8 : 4) / registersInSum;
  std::optional<unsigned> row = findRowAxis(stage, vectorAxis);
  unsigned innermost = llvm::Log2_64(stage.reductionAxes());
  if (stage.axes[vectorAxis].reduces) {
    int64_t rows = row ? set(*row, std::min<int64_t>(sums, 4)) : 1;
    if (std::optional<unsigned> column =
            row ? findRowAxis(stage, vectorAxis, axisBit(*row)) : row)
      rows *= set(*column, std::min<int64_t>(sums / rows, 2));
    set(vectorAxis, std::min<int64_t>(sums / rows, rows > 1 ? 2 : 4));
    return done();
  }
  if (row) {
    int64_t fewRows =
        llvm::bit_floor<uint64_t>(sums / estimate(stage.axes[*row].extent));
    int64_t width = set(
        vectorAxis, std::min(std::max(Model(target).getTileWidth(), fewRows),
                             registers / 2));
    // Weights that outgrow the cache are best met once, by all the rows.
    if (int64_t rows = estimate(stage.axes[*row].extent);
        rows * width > sums && 2 * rows <= sums &&
        rows <= mostRows(stage, *row) &&
        volumeOf(stage, axisBit(vectorAxis) | stage.reductionAxes()) *
                bytesOf(stage.terms()[0]->type) >=
            target.getL2Bytes() / 2.0)
      width = set(vectorAxis, llvm::bit_floor<uint64_t>(sums / rows));
    // Panels of a weight are all equally wide.
    if (anyPart(stage.terms(), [&](Expr part) {
          return findPanelDim(stage, part, vectorAxis).has_value();
        }))
      for (int64_t narrower = width; narrower > 1 && vectors % width != 0;
           --narrower)
        width = vectors % narrower == 0 ? set(vectorAxis, narrower) : width;
    std::tie(row, width) =
        chooseRowsAtBorders(stage, *row, vectorAxis, width, sums);
    set(vectorAxis, width);
    set(*row, balanceRows(
                  stage.axes[*row].extent, width,
                  std::clamp<int64_t>(sums / width, 1, mostRows(stage, *row))));
    // Unrolled windows overlap, and LLVM would spill to keep what they share.
    set(innermost, light && !slides(stage, *row, axisBit(innermost)) ? 4 : 1);
    return done();
  }
  int64_t width = set(vectorAxis, std::min<int64_t>(sums, 8));
  // A scan within a vector is one chain of shuffles, so several rows overlap.
  if (vectorAxis > 0 && !stage.axes[vectorAxis - 1].reduces && vectors == 1 &&
      !slides(stage, vectorAxis, axisBit(innermost)) &&
      masksBecomeConstant(stage, innermost, vectorAxis, lanes))
    set(vectorAxis - 1, 4);
  set(innermost,
      light && masksBecomeConstant(stage, innermost, vectorAxis, lanes)
          ? estimate(stage.axes[innermost].extent)
          : std::min<int64_t>(sums, 8) / width);
  return done();
}
