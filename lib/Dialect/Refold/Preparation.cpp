//===- Preparation.cpp - A function that runs once for its weights --------===//

#include "refold/Dialect/Refold/Preparation.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;

constexpr StringLiteral preparationName = "refold.preparation";
constexpr StringLiteral sourceName = "refold.source";

bool refold::isMarked(Value value, StringRef name) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return false;
  auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return function && function.getArgAttr(argument.getArgNumber(), name);
}

Value refold::findViewed(Value value) {
  Operation *op = value.getDefiningOp();
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!isa_and_nonnull<tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                       memref::CollapseShapeOp, memref::ExpandShapeOp,
                       UnrealizedConversionCastOp>(op) ||
      op->getNumOperands() != 1 || op->getNumResults() != 1 || !type ||
      !type.hasStaticShape())
    return nullptr;
  return op->getOperand(0);
}

func::FuncOp refold::createPreparingFunction(func::FuncOp user) {
  Builder types(user);
  auto function = func::FuncOp::create(user.getLoc(), "prepare",
                                       types.getFunctionType({}, {}));
  function.setPrivate();
  function->setAttr(preparesName, types.getUnitAttr());
  auto builder = OpBuilder::atBlockBegin(function.addEntryBlock());
  func::ReturnOp::create(builder, user.getLoc());
  SymbolTable(user->getParentOp())
      .insert(function, std::next(user->getIterator()));
  return function;
}

static func::FuncOp lookUpPreparing(Operation *from, FlatSymbolRefAttr name) {
  auto function =
      name ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(from, name)
           : nullptr;
  return function && function->hasAttr(preparesName) &&
                 function.getBody().hasOneBlock() &&
                 isa<func::ReturnOp>(function.front().back())
             ? function
             : nullptr;
}

bool refold::isPreparingCall(Operation *op) {
  auto call = dyn_cast_or_null<func::CallOp>(op);
  return call && isa<func::FuncOp>(op->getParentOp()) &&
         lookUpPreparing(op, call.getCalleeAttr()) &&
         llvm::all_of(call.getOperands(),
                      [](Value x) { return isMarked(x, weightName); }) &&
         llvm::all_of(call.getResultTypes(), [](Type type) {
           return isa<TensorType>(type) &&
                  cast<TensorType>(type).hasStaticShape();
         });
}

Value refold::requestPreparation(OpBuilder &builder, Value tensor) {
  auto copy = bufferization::AllocTensorOp::create(
      builder, tensor.getLoc(), cast<RankedTensorType>(tensor.getType()),
      ValueRange(), tensor);
  copy->setAttr(preparedName, builder.getUnitAttr());
  return copy;
}

bool refold::isPreparationRequest(Operation *op) {
  auto copy = dyn_cast_or_null<bufferization::AllocTensorOp>(op);
  return copy && copy.getCopy() && op->hasAttr(preparedName);
}

//===----------------------------------------------------------------------===//
// Once it is detached
//===----------------------------------------------------------------------===//

std::optional<Preparation> Preparation::find(func::FuncOp user) {
  func::FuncOp function = lookUpPreparing(
      user, user->getAttrOfType<FlatSymbolRefAttr>(preparationName));
  if (!function || function == user || user.isExternal() ||
      function.getNumResults() > user.getNumArguments())
    return std::nullopt;
  unsigned given = user.getNumArguments() - function.getNumResults();
  for (unsigned number : llvm::seq(function.getNumArguments())) {
    auto source = function.getArgAttrOfType<IntegerAttr>(number, sourceName);
    if (!source || source.getValue().uge(given))
      return std::nullopt;
  }
  return Preparation(user, function);
}

Preparation Preparation::findOrCreate(func::FuncOp user) {
  if (std::optional<Preparation> known = find(user))
    return *known;
  func::FuncOp function = createPreparingFunction(user);
  user->setAttr(preparationName, SymbolRefAttr::get(function));
  return {user, function};
}

/// The layout of a weight holds in both functions.
static DictionaryAttr attributesFor(BlockArgument weight) {
  auto user = cast<func::FuncOp>(weight.getOwner()->getParentOp());
  NamedAttrList attributes(user.getArgAttrDict(weight.getArgNumber()));
  attributes.erase(weightName);
  attributes.erase(reusedName);
  attributes.set(sourceName,
                 Builder(user).getI64IntegerAttr(weight.getArgNumber()));
  return attributes.getDictionary(user.getContext());
}

static Value addArgument(func::FuncOp function, Value like,
                         DictionaryAttr attributes) {
  (void)function.insertArgument(function.getNumArguments(), like.getType(),
                                attributes, like.getLoc());
  return function.getArguments().back();
}

static Value addPrepared(func::FuncOp user, Value like) {
  Builder builder(user);
  return addArgument(user, like,
                     builder.getDictionaryAttr(builder.getNamedAttr(
                         preparedName, builder.getUnitAttr())));
}

void Preparation::detach(func::FuncOp user) {
  auto calls = user.getOps<func::CallOp>();
  auto found = llvm::find_if(calls, isPreparingCall);
  if (found == calls.end() || find(user))
    return;
  func::CallOp call = *found;
  func::FuncOp function = lookUpPreparing(call, call.getCalleeAttr());
  for (auto [number, weight] : llvm::enumerate(call.getOperands()))
    function.setArgAttrs(number, attributesFor(cast<BlockArgument>(weight)));
  for (Value result : call.getResults())
    result.replaceAllUsesWith(addPrepared(user, result));
  user->setAttr(preparationName, call.getCalleeAttr());
  call.erase();
}

void Preparation::forget(func::FuncOp user) {
  user->removeAttr(preparationName);
  for (unsigned number : llvm::seq(user.getNumArguments()))
    user.removeArgAttr(number, preparedName);
}

func::ReturnOp Preparation::getExit() const {
  return cast<func::ReturnOp>(getFunction().front().back());
}

ArrayRef<BlockArgument> Preparation::getPrepared() const {
  return func::FuncOp(user).getArguments().take_back(
      getExit().getNumOperands());
}

unsigned Preparation::getSource(BlockArgument argument) const {
  return getFunction()
      .getArgAttrOfType<IntegerAttr>(argument.getArgNumber(), sourceName)
      .getValue()
      .getZExtValue();
}

void Preparation::updateType() {
  function.setType(Builder(function).getFunctionType(
      function.getArgumentTypes(), getExit().getOperandTypes()));
}

Value Preparation::takeArgument(BlockArgument argument) {
  for (auto [prepared, result] :
       llvm::zip(getPrepared(), getExit().getOperands()))
    if (prepared == argument)
      return result;
  for (BlockArgument own : function.getArguments())
    if (getSource(own) == argument.getArgNumber())
      return own;
  return addArgument(function, argument, attributesFor(argument));
}

Value Preparation::take(Value weight) {
  if (auto argument = dyn_cast<BlockArgument>(weight))
    return takeArgument(argument);
  Value viewed = findViewed(weight);
  viewed = viewed ? take(viewed) : viewed;
  Operation *copy = OpBuilder(getExit()).clone(*weight.getDefiningOp());
  if (viewed)
    copy->setOperand(0, viewed);
  for (Operation &op : function.front())
    if (&op != copy && OperationEquivalence::isEquivalentTo(
                           &op, copy, OperationEquivalence::exactValueMatch,
                           nullptr, OperationEquivalence::IgnoreLocations)) {
      copy->erase();
      return op.getResult(0);
    }
  return copy->getResult(0);
}

Value Preparation::give(Value result) {
  for (auto [prepared, known] :
       llvm::zip(getPrepared(), getExit().getOperands()))
    if (known == result)
      return prepared;
  getExit().getOperandsMutable().append(result);
  updateType();
  return addPrepared(user, result);
}

/// Erases the views of `array` that nothing reads.
static void eraseDeadViews(Value array) {
  for (Operation *view : llvm::make_early_inc_range(array.getUsers()))
    if (view->getNumResults() == 1 && findViewed(view->getResult(0))) {
      eraseDeadViews(view->getResult(0));
      if (view->use_empty())
        view->erase();
    }
}

bool Preparation::prune() {
  for (size_t number : llvm::reverse(llvm::seq(getPrepared().size()))) {
    BlockArgument prepared = getPrepared()[number];
    eraseDeadViews(prepared);
    if (!prepared.use_empty())
      continue;
    (void)user.eraseArgument(prepared.getArgNumber());
    getExit()->eraseOperand(number);
  }
  updateType();
  if (getExit().getNumOperands() > 0)
    return true;
  user->removeAttr(preparationName);
  function.erase();
  return false;
}
