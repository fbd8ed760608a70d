//===- Wgmma.cpp - One step of a contraction as wgmma ---------------------===//
//
// A step fences its registers, starts all its instructions, and waits for them.
// Meanwhile the core runs the other group of warps, so one group's maps overlap
// with the other's products.
//
// Upstream's op cannot take a factor from registers, so this writes assembly.
//
//===----------------------------------------------------------------------===//

#include "GroupProduct.h"
#include "ThreadValues.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Cost.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace refold;
using namespace refold::simt;
using Values = SmallVector<Value>;

static std::string constraintOf(Value value) {
  return value.getType().isF32()         ? "f"
         : value.getType().isInteger(32) ? "r"
                                         : "l";
}

/// Creates the instruction `text`, which replaces each of `changed` in its
/// register, and also reads `read`. Its operands are numbered in that order.
static void createAsm(ImplicitLocOpBuilder &builder, StringRef text,
                      ArrayRef<Value *> changed, ValueRange read = {},
                      bool readsChanged = true) {
  SmallVector<Type> types;
  SmallVector<std::string> constraints;
  for (Value *value : changed) {
    types.push_back(value->getType());
    constraints.push_back("=" + constraintOf(*value));
  }
  Values operands(read);
  llvm::append_range(constraints, llvm::map_range(read, constraintOf));
  if (readsChanged)
    for (auto [number, value] : llvm::enumerate(changed)) {
      operands.push_back(*value);
      constraints.push_back(std::to_string(number));
    }
  auto call = LLVM::InlineAsmOp::create(
      builder, LLVM::LLVMStructType::getLiteral(builder.getContext(), types),
      operands, text, llvm::join(constraints, ","), /*has_side_effects=*/true,
      /*is_align_stack=*/false, LLVM::TailCallKind::None,
      LLVM::AsmDialectAttr(), ArrayAttr());
  for (auto [number, value] : llvm::enumerate(changed))
    *value = LLVM::ExtractValueOp::create(builder, call.getRes(), number);
}

/// "{$first, ...}", with `count` operands.
static std::string listOperands(size_t first, size_t count) {
  auto names = llvm::map_range(llvm::seq(first, first + count), [](size_t n) {
    return "$" + std::to_string(n);
  });
  return llvm::formatv("{{{0}}", llvm::make_range(names.begin(), names.end()));
}

namespace {
/// A factor that the unit reads from a tile. A descriptor tells it where the
/// instruction's part starts, and how the tile is laid out.
class TileFactor {
public:
  TileFactor(ImplicitLocOpBuilder &builder, ThreadBlock &block,
             const Stage &stage, const Step &step, Expr access)
      : builder(builder), access(access),
        tile(*block.findMemory(access->source)->tile),
        bytes(bytesOf(access->type)),
        isTransposed(asAxis(access->indices.back()) !=
                     step.map.matrix[ThreadMap::Term]) {
    // These indices are multiples of 8 rows, so the swizzle leaves their
    // offsets apart, and they add up.
    ThreadBits groups = step.map.bits;
    std::fill_n(groups.begin(), groupBits, ThreadBit());
    Value pointer =
        ThreadValues(builder, block, stage, step).pointToStart(access, groups);
    // A launch has no clusters, so an address has at most the 18 bits that fit.
    Value address =
        LLVM::PtrToIntOp::create(builder, builder.getI32Type(), pointer);
    int64_t toNextPanel = isTransposed ? encode(tile.getPanelSize()) : 0;
    start = arith::AddIOp::create(
        builder,
        arith::ShRUIOp::create(builder, address,
                               createInt(builder, llvm::Log2_64(vectorBytes))),
        createInt(builder, toNextPanel << 16));
  }

  Value describe(const Point &first) const {
    int64_t offset = 0, width = tile.getPanelWidth();
    for (auto [axis, index] : llvm::enumerate(first))
      offset += index * tile.pitchOf(access, axis);
    // The swizzles of 128, 64 and 32 bytes have the numbers 1, 2 and 3.
    int64_t swizzle = 1 + llvm::Log2_64(panelBytes / bytes / width),
            toNextEightRows = encode(8 * width);
    Value low = builder.createOrFold<arith::AddIOp>(
              start, createInt(builder, encode(tile.swizzle(offset)))),
          high = createInt(builder, int32_t(swizzle << 30 | toNextEightRows));
    return LLVM::BitcastOp::create(
        builder, builder.getI64Type(),
        vector::FromElementsOp::create(
            builder, VectorType::get(2, low.getType()), ValueRange{low, high}));
  }

  int64_t getPanelWidth() const { return tile.getPanelWidth(); }
  /// Whether neighbours in memory are rows or columns, and not terms.
  bool transposes() const { return isTransposed; }

private:
  /// A descriptor counts vectors.
  int64_t encode(int64_t elements) const {
    return elements * bytes / vectorBytes;
  }

  ImplicitLocOpBuilder &builder;
  Expr access;
  const SharedTile &tile;
  int64_t bytes;
  bool isTransposed;
  Value start;
};
} // namespace

/// The four registers of a left factor, each with a pair of terms.
static Values createFragment(ImplicitLocOpBuilder &builder,
                             ThreadValues &values, Expr factor,
                             const ThreadMap &map, const Point &first) {
  Values registers;
  for (int64_t term : {0, 8})
    for (int64_t row : {0, 8}) {
      Point point = first;
      point[map.matrix[ThreadMap::Row]] += row;
      point[map.matrix[ThreadMap::Term]] += term;
      Value low = values.get(factor, point);
      ++point[map.matrix[ThreadMap::Term]];
      Value pair = vector::FromElementsOp::create(
          builder, VectorType::get(2, factor->type),
          ValueRange{low, values.get(factor, point)});
      registers.push_back(
          LLVM::BitcastOp::create(builder, builder.getI32Type(), pair));
    }
  return registers;
}

static bool hasPanels(const ThreadBlock &block, Expr access) {
  const ThreadBlock::Memory *memory = block.findMemory(access->source);
  return memory && memory->tile && memory->tile->getPanelWidth();
}

LogicalResult refold::simt::multiplyInGroups(
    ImplicitLocOpBuilder &builder, const Model &machine, ThreadBlock &block,
    const Stage &stage, const Step &step, ArrayRef<Point> points,
    MutableArrayRef<Value> sums) {
  std::optional<GroupProduct> product = GroupProduct::match(stage, machine);
  if (!product || !hasPanels(block, product->right) ||
      !(product->hasWholeTerms || (step.whole & stage.reductionAxes())))
    return failure();
  const MatrixInstruction &instruction = *product->instruction;
  int64_t row = step.map.matrix[ThreadMap::Row],
          column = step.map.matrix[ThreadMap::Column],
          term = step.map.matrix[ThreadMap::Term];
  TileFactor right(builder, block, stage, step, product->right);
  std::optional<TileFactor> left;
  if (product->readsLeft && hasPanels(block, product->left))
    left.emplace(builder, block, stage, step, product->left);

  // For each 8 columns, a thread has two sums in each of two rows. Those that
  // lie beyond the stage all go to `unused`.
  Value unused = arith::ConstantOp::create(builder, builder.getF32FloatAttr(0));
  std::map<Point, Values> results;
  auto registerOf = [&](Point point) -> Value & {
    size_t number = (point[column] % product->columns / 8 * 4) +
                    (point[row] / 8 % 2 * 2) + (point[column] % 2);
    point[row] &= -instruction.rows;
    point[column] &= -product->columns;
    Values &result = results[point];
    size_t multiple = (right.transposes() ? right.getPanelWidth() : 8) / 2;
    result.resize(std::max(result.size(), llvm::alignTo(number + 1, multiple)),
                  unused);
    return result[number];
  };
  for (auto [point, sum] : llvm::zip(points, sums))
    registerOf(point) = sum;
  bool startsAtZero = llvm::all_of(
      sums, [](Value sum) { return matchPattern(sum, m_AnyZeroFloat()); });

  SmallVector<Point> terms = step.map.pointsOf(stage, stage.reductionAxes());
  llvm::erase_if(terms, [&](const Point &first) {
    return first[term] % instruction.terms != 0;
  });
  std::map<Point, Values> fragments;
  auto fragmentAt = [&](Point first) -> Values & {
    first[column] = 0;
    return fragments[first];
  };
  ThreadValues values(
      builder, block, stage,
      {step.map.factor(ThreadMap::Row), step.origin, step.whole});
  if (!left)
    for (const Point &offset : terms)
      for (const Point &corner : llvm::make_first_range(results))
        if (Point first = addPoints(corner, offset); fragmentAt(first).empty())
          fragmentAt(first) = createFragment(
              builder, values, prepare(stage, product->left), step.map, first);

  // As operands of the fence and the wait, registers cannot be touched between.
  SmallVector<Value *> accumulators, fenced;
  for (Values &result : llvm::make_second_range(results))
    llvm::append_range(accumulators, llvm::make_pointer_range(result));
  for (Values &fragment : llvm::make_second_range(fragments))
    llvm::append_range(fenced, llvm::make_pointer_range(fragment));
  if (!startsAtZero)
    fenced.append(accumulators);
  if (fenced.empty())
    NVVM::WgmmaFenceAlignedOp::create(builder);
  else
    createAsm(builder, "wgmma.fence.sync.aligned;", fenced);

  for (auto [number, offset] : llvm::enumerate(terms))
    for (auto &[corner, result] : results) {
      Point first = addPoints(corner, offset);
      Values read = left ? Values{left->describe(first)} : fragmentAt(first);
      size_t count = result.size();
      bool adds = number != 0 || !startsAtZero;
      std::string text = llvm::formatv(
          "wgmma.mma_async.sync.aligned.m{0}n{1}k{2}.f32.{3}.{3} {4}, {5}, "
          "${6}, {7:d}, 1, 1, {8}{9:d};",
          instruction.rows, 2 * count, instruction.terms, product->left->type,
          listOperands(0, count),
          left ? "$" + std::to_string(count) : listOperands(count, read.size()),
          count + read.size(), adds,
          !left                ? ""
          : left->transposes() ? "1, "
                               : "0, ",
          right.transposes());
      read.push_back(right.describe(first));
      createAsm(builder, text,
                llvm::to_vector(llvm::make_pointer_range(result)), read, adds);
    }
  NVVM::WgmmaGroupSyncAlignedOp::create(builder);
  createAsm(builder, "wgmma.wait_group.sync.aligned 0;", accumulators);
  for (auto [point, sum] : llvm::zip(points, sums))
    sum = registerOf(point);
  return success();
}
