//===- InputLimits.cpp - The largest program that is compiled -------------===//

#include "refold/Analysis/InputLimits.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

constexpr int64_t maxRank = 64;
constexpr int64_t maxElements = int64_t{1} << 52;
constexpr int64_t maxImpliedElements = int64_t{1} << 28;
constexpr int64_t maxVectorElements = 4096;
constexpr int64_t maxIntegerBits = 256;
constexpr int64_t maxNesting = 200;
constexpr int64_t maxBrackets = 256;
constexpr int64_t maxOperators = 1000;
constexpr int64_t maxChain = 5000;
constexpr int64_t maxOps = 1'000'000;

static std::string sayPast(StringRef what, int64_t limit) {
  return llvm::formatv("the limit on {0} is {1:N}, and this is past it", what,
                       limit);
}

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

/// What follows the string, the comment or the arrow that `text` starts with.
static StringRef skipInert(StringRef text) {
  if (text.starts_with("//"))
    return text.substr(text.find_first_of("\r\n"));
  if (text.consume_front("->") || text.consume_front(">=") ||
      text.consume_front("<=") || !text.consume_front("\""))
    return text;
  while ((text = text.substr(text.find_first_of("\"\\"))).starts_with("\\"))
    text = text.substr(2);
  return text.substr(1);
}

std::optional<llvm::SMDiagnostic>
refold::findUnreadableText(const llvm::SourceMgr &source) {
  const llvm::MemoryBuffer &buffer =
      *source.getMemoryBuffer(source.getMainFileID());
  if (isBytecode(buffer))
    return std::nullopt;
  // Windows PowerShell saves redirected output so. The parser would skip the
  // NUL after each letter, and complain of something else.
  if (StringRef start = buffer.getBuffer().take_front(2);
      start == "\xFF\xFE" || start == "\xFE\xFF" || start.contains('\0'))
    return source.GetMessage(
        llvm::SMLoc::getFromPointer(start.begin()), llvm::SourceMgr::DK_Error,
        "this looks like UTF-16 or UTF-32 text; save it as UTF-8");
  int64_t brackets = 0, operators = 0;
  for (StringRef text = buffer.getBuffer(); !text.empty();) {
    if (StringRef rest = skipInert(text); rest.size() != text.size()) {
      text = rest;
      continue;
    }
    if (StringRef("([{<").contains(text[0]))
      ++brackets;
    else if (StringRef(")]}>").contains(text[0]))
      brackets = std::max<int64_t>(brackets - 1, 0);
    else if (StringRef("+-*").contains(text[0]) || text.starts_with("div ") ||
             text.starts_with("mod "))
      ++operators;
    else if (StringRef(",:=").contains(text[0]))
      operators = 0;
    if (brackets > maxBrackets || operators > maxOperators)
      return source.GetMessage(
          llvm::SMLoc::getFromPointer(text.begin()), llvm::SourceMgr::DK_Error,
          brackets > maxBrackets
              ? sayPast("nested brackets", maxBrackets)
              : sayPast("operators in an index", maxOperators));
    text = text.drop_front();
  }
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

/// Counts an empty or dynamic dimension as 1, since strides ignore it too.
static int64_t countElements(ShapedType type) {
  int64_t count = 1;
  for (int64_t extent : type.getShape())
    if (llvm::MulOverflow(count, std::max<int64_t>(extent, 1), count))
      return INT64_MAX;
  return count;
}

namespace {
/// Of some code, once its calls are inlined.
struct Size {
  int64_t ops = 0, nesting = 0;
};

/// Each method returns false once it has reported an error.
class Checker {
public:
  /// Adds `op`, which lies inside `around` regions and calls, to `size`.
  bool measure(Operation *op, int64_t around, Size &size);

private:
  bool holds(Operation *op, int64_t count, StringRef what, int64_t limit) {
    if (count > limit)
      emitError(op->getLoc(), sayPast(what, limit));
    return count <= limit;
  }
  bool checkType(Operation *op, Type type);
  bool checkTypesAndConstants(Operation *op);
  bool checkChain(Operation *op);

  SymbolTableCollection symbols;
  DenseMap<Operation *, Size> callables;
  /// The longest chain of scalar ops that ends in each op.
  DenseMap<Operation *, int64_t> chains;
};
} // namespace

bool Checker::checkType(Operation *op, Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return holds(op, integer.getWidth(), "an integer's bits", maxIntegerBits);
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped || !shaped.hasRank())
    return true;
  return holds(op, shaped.getRank(), "rank", maxRank) &&
         checkType(op, shaped.getElementType()) &&
         (isa<VectorType>(type)
              ? holds(op, countElements(shaped), "a vector's elements",
                      maxVectorElements)
              : holds(op, countElements(shaped), "a tensor's elements",
                      maxElements));
}

bool Checker::checkTypesAndConstants(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(types, block.getArgumentTypes());
  auto global = dyn_cast<memref::GlobalOp>(op);
  if (global)
    types.push_back(global.getType());
  if (!llvm::all_of(types, [&](Type type) { return checkType(op, type); }))
    return false;

  Attribute value = global ? global.getInitialValueAttr()
                           : op->getInherentAttr("value").value_or(nullptr);
  // Upstream checks this of every kind of constant but a resource.
  if (auto elements = dyn_cast_or_null<ElementsAttr>(value);
      elements && !elements.getShapedType().hasStaticShape()) {
    emitError(op->getLoc(), "a constant must have a static shape");
    return false;
  }

  // These are written out in full, however short their text is.
  if (!isa_and_nonnull<SparseElementsAttr>(value) &&
      !(global && isa_and_nonnull<SplatElementsAttr>(value)))
    return true;
  return holds(op, countElements(cast<ElementsAttr>(value).getShapedType()),
               "the elements of a sparse constant or a filled global",
               maxImpliedElements);
}

bool Checker::checkChain(Operation *op) {
  if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
    return true;
  int64_t length = 1;
  for (Value operand : op->getOperands())
    length = std::max(length, 1 + chains.lookup(operand.getDefiningOp()));
  chains[op] = length;
  return holds(op, length, "a chain of scalar ops", maxChain);
}

bool Checker::measure(Operation *op, int64_t around, Size &size) {
  constexpr StringLiteral nesting = "nested regions and calls";
  if (!holds(op, around, nesting, maxNesting))
    return false;

  // A function is measured once, and counts for nothing within itself.
  bool isCallable = isa<CallableOpInterface>(op);
  Size own = isCallable ? callables.lookup(op) : Size();
  if (!isCallable || callables.try_emplace(op).second) {
    if (!checkTypesAndConstants(op) || !checkChain(op))
      return false;
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        if (!measure(&inner, around + 1, own))
          return false;
    if (auto call = dyn_cast<CallOpInterface>(op))
      if (auto callee = dyn_cast_or_null<CallableOpInterface>(
              call.resolveCallableInTable(&symbols));
          callee && !measure(callee, around, own))
        return false;
    ++own.ops;
    if (isCallable)
      callables[op] = own;
  }

  size.nesting = std::max(size.nesting, own.nesting + !isCallable);
  size.ops += own.ops;
  return holds(op, around + own.nesting, nesting, maxNesting) &&
         holds(op, size.ops, "ops, with calls inlined,", maxOps);
}

LogicalResult refold::checkLimits(ModuleOp module) {
  Checker checker;
  return success(llvm::all_of(*module.getBody(), [&](Operation &op) {
    Size size;
    return checker.measure(&op, /*around=*/0, size);
  }));
}
