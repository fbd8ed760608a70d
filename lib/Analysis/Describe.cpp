//===- Describe.cpp - What a function computes ----------------------------===//

#include "refold/Analysis/Describe.h"
#include "Totals.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Dialect/Refold/Stage.h"
#include "llvm/ADT/SmallBitVector.h"
#include <set>

using namespace refold;
namespace json = llvm::json;

//===----------------------------------------------------------------------===//
// Stages
//===----------------------------------------------------------------------===//

namespace {
/// A stage of any dialect.
struct Domain {
  SmallVector<int64_t> extents;
  AxisSet reduced = 0;
  /// For each operand that the body reads, the axes that it varies along.
  SmallVector<AxisSet> operands;
  /// Whether a reduction slides along another axis.
  bool hasWindow = false;
};
} // namespace

static AxisSet axesOf(AffineExpr index) {
  AxisSet axes = 0;
  index.walk([&](AffineExpr part) {
    axes |= asAxis(part) ? axisBit(*asAxis(part)) : 0;
  });
  return axes;
}

static bool isWindow(AffineExpr index, AxisSet reduced) {
  return (axesOf(index) & reduced) && llvm::popcount(axesOf(index)) > 1;
}

/// The accesses that reach an output. An initial value is an operand only if it
/// is broadcast, as a bias is.
static Exprs findOperands(const Stage &stage) {
  llvm::SmallBitVector live = stage.liveArguments();
  Exprs roots = stage.values();
  for (auto [number, own] : llvm::enumerate(stage.accumulators)) {
    if (live[number] && own.init->axes != stage.parallelAxes())
      roots.push_back(own.init);
    if (live[stage.accumulators.size() + number])
      roots.push_back(own.term);
  }
  return accessesOf(roots);
}

static std::optional<Domain> domainOf(StageOp op) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  Exprs operands = findOperands(stage);
  if (operands.empty() && !stage.reduces() &&
      llvm::all_of(stage.values(),
                   [](Expr value) { return value->isLeaf() && !value->axes; }))
    return std::nullopt;
  Domain domain{stage.staticExtents(), stage.reductionAxes()};
  for (Expr operand : operands) {
    domain.operands.push_back(operand->axes);
    for (AffineExpr index : operand->indices)
      domain.hasWindow |= isWindow(index, domain.reduced);
  }
  return domain;
}

static std::optional<Domain> domainOf(linalg::LinalgOp op) {
  if (isa<linalg::FillOp>(op) || op.getNumLoops() >= 64)
    return std::nullopt;
  Domain domain{op.getStaticLoopRanges()};
  for (auto [axis, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    domain.reduced |=
        kind == utils::IteratorType::reduction ? axisBit(axis) : 0;
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (!op.payloadUsesValueFromOperand(input))
      continue;
    AxisSet &axes = domain.operands.emplace_back();
    for (AffineExpr index : op.getMatchingIndexingMap(input).getResults()) {
      axes |= axesOf(index);
      domain.hasWindow |= isWindow(index, domain.reduced);
    }
  }
  return domain;
}

/// None unless `op` is a stage that computes, which a fill does not.
static std::optional<Domain> domainOf(Operation *op) {
  if (auto stage = dyn_cast<StageOp>(op))
    return domainOf(stage);
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return domainOf(structured);
  if (isa<ScanOp>(op))
    return Domain{
        llvm::to_vector(cast<ShapedType>(op->getResultTypes()[0]).getShape())};
  return std::nullopt;
}

/// The column is the axis after it. A third axis makes a batch, unless the
/// stage is a plain product of a matrix of rows with one of columns.
static unsigned findRow(const Domain &domain) {
  constexpr AxisSet row = axisBit(0), column = axisBit(1);
  unsigned rank = domain.extents.size();
  auto joins = [&](AxisSet side) {
    return llvm::is_contained(domain.operands, side | domain.reduced);
  };
  bool isProduct = (domain.reduced ^ (axisBit(rank) - 1)) == (row | column) &&
                   joins(row) && joins(column);
  return rank <= 2 || isProduct ? 0 : rank - 2;
}

static bool isSpecialFunction(Operation *op) {
  return isa_and_present<math::MathDialect>(op->getDialect()) &&
         isa<FloatType>(getElementTypeOrSelf(op->getResult(0))) &&
         !isa<math::AbsFOp, math::CeilOp, math::ClampFOp, math::CopySignOp,
              math::FloorOp, math::FmaOp, math::RoundEvenOp, math::RoundOp,
              math::TruncOp>(op);
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

namespace {
struct Facts {
  void add(const Domain &domain) {
    ++stages;
    reductions += domain.reduced != 0;
    unsigned row = findRow(domain);
    // A missing column counts as varying, but a scalar is no weight.
    for (AxisSet axes : domain.operands) {
      bool downRows = axes & axisBit(row),
           alongRow = axes & axisBit(row + 1) ||
                      (downRows && domain.extents.size() == 1);
      perColumn += alongRow && !downRows;
      perRow += downRows && !alongRow;
    }
  }

  void add(const Facts &callee) {
    for (uint64_t Facts::*count : {&Facts::stages, &Facts::reductions,
                                   &Facts::perColumn, &Facts::perRow})
      this->*count = llvm::SaturatingAdd(this->*count, callee.*count);
    functions.insert(callee.functions.begin(), callee.functions.end());
  }

  uint64_t stages = 0, reductions = 0, perColumn = 0, perRow = 0;
  std::set<StringRef> functions;
  Totals totals;
};

/// Describes each function once, however often it is called.
class Describer {
public:
  Facts factsOf(FunctionOpInterface function) {
    // A recursive call finds this, and so does an unknown amount of work.
    auto [known, isNew] =
        memo.try_emplace(function, Facts{.totals = {std::nullopt, 0}});
    if (!isNew)
      return known->second;
    Facts facts;
    function.walk([&](Operation *op) {
      if (std::optional<Domain> domain = domainOf(op))
        facts.add(*domain);
      else if (auto call = dyn_cast<CallOpInterface>(op))
        facts.add(factsOfCallee(call));
      else if (isSpecialFunction(op))
        facts.functions.insert(op->getName().stripDialect());
    });
    facts.totals = totalsOf(function, [&](CallOpInterface call) {
      return factsOfCallee(call).totals;
    });
    return memo[function] = facts;
  }

private:
  Facts factsOfCallee(CallOpInterface call) {
    auto callee = dyn_cast_or_null<FunctionOpInterface>(
        call.resolveCallableInTable(&symbols));
    return callee ? factsOf(callee) : Facts();
  }

  SymbolTableCollection symbols;
  DenseMap<Operation *, Facts> memo;
};
} // namespace

static json::Array listExtents(ArrayRef<int64_t> extents) {
  return json::Array(llvm::map_range(
      extents, [](int64_t extent) { return extent < 0 ? Amount() : extent; }));
}

static json::Value describeArray(Value array) {
  auto type = cast<ShapedType>(array.getType());
  return json::Object{{"shape", type.hasRank()
                                    ? json::Value(listExtents(type.getShape()))
                                    : json::Value(nullptr)},
                      {"element", llvm::formatv("{0}", type.getElementType())}};
}

static json::Value describeStage(Operation *op, const Domain &domain) {
  SmallVector<int64_t> parallel, reduced;
  for (auto [axis, extent] : llvm::enumerate(domain.extents))
    (axis < 64 && domain.reduced & axisBit(axis) ? reduced : parallel)
        .push_back(extent);
  return json::Object{{"parallel", listExtents(parallel)},
                      {"reduced", listExtents(reduced)},
                      {"window", domain.hasWindow},
                      {"scan", isa<ScanOp>(op)},
                      {"in_loop", bool(op->getParentOfType<LoopOp>())},
                      {"results", json::Array(llvm::map_range(op->getResults(),
                                                              describeArray))}};
}

static void addDetails(FunctionOpInterface function, json::Object &into) {
  json::Array domains, loops, constants;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (std::optional<Domain> domain = domainOf(op))
      domains.push_back(describeStage(op, *domain));
    else if (auto loop = dyn_cast<LoopOp>(op))
      loops.push_back(
          json::Object{{"parallel", loop.getParallel()},
                       {"extents", listExtents(loop.getStaticExtents())},
                       {"steps", listExtents(loop.getSteps())}});
    else if (op->hasTrait<OpTrait::ConstantLike>() &&
             isa<TensorType>(op->getResultTypes()[0]))
      constants.push_back(describeArray(op->getResult(0)));
  });
  into["domains"] = std::move(domains);
  into["loops"] = std::move(loops);
  into["constants"] = std::move(constants);
  into["intermediates"] =
      json::Array(llvm::map_range(findIntermediates(function), describeArray));
}

/// With the names of the modules around it, as in "outer::inner::f".
static std::string nameWithin(ModuleOp module, FunctionOpInterface function) {
  std::string name = function.getName().str();
  for (Operation *around = function->getParentOp(); around != module;
       around = around->getParentOp())
    if (auto scope =
            around->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName()))
      name.insert(0, scope.str() + "::");
  return json::isUTF8(name) ? name : json::fixUTF8(name);
}

json::Object refold::describeFunctions(ModuleOp module, bool details) {
  Describer describer;
  json::Object all;
  module.walk([&](FunctionOpInterface function) {
    Facts facts = describer.factsOf(function);
    json::Object one{
        {"stages", facts.stages},
        {"reductions", facts.reductions},
        {"per_column_operands", facts.perColumn},
        {"per_row_operands", facts.perRow},
        {"special_functions",
         json::Array(llvm::map_range(
             facts.functions, [](StringRef name) { return name.str(); }))},
        {"flops", facts.totals.flops},
        {"largest_intermediate_bytes", facts.totals.largestBytes}};
    if (details)
      addDetails(function, one);
    all[nameWithin(module, function)] = std::move(one);
  });
  return all;
}
