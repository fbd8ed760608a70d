//===- ExtentTable.cpp - Checking the extents of many inputs --------------===//

#include "ExtentTable.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Target/Common/Loops.h"
#include "llvm/Support/FormatVariadic.h"

using namespace refold;

std::string StaticExtent::describe() const {
  return llvm::formatv("dimension {0} of input {1} must have the extent {2}",
                       dim, input, extent);
}

SmallVector<StaticExtent> refold::findStaticExtents(TypeRange inputs) {
  SmallVector<StaticExtent> extents;
  for (auto [input, type] : llvm::enumerate(inputs))
    if (auto array = dyn_cast<MemRefType>(type))
      for (auto [dim, extent] : llvm::enumerate(array.getShape()))
        if (ShapedType::isStatic(extent))
          extents.push_back({int64_t(input), int64_t(dim), extent});
  return extents;
}

static void makeInternal(func::FuncOp function) {
  function.setPrivate();
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(function.getContext(), LLVM::Linkage::Internal));
}

/// A function from the inputs to the message for the first wrong extent, or
/// null.
static func::FuncOp createCheck(Structs abi, ArrayRef<StaticExtent> extents,
                                SymbolTable &symbols) {
  enum Column { Field, Dim, Extent, Message, ColumnCount };
  SmallVector<int64_t> words;
  std::string messages;
  for (const StaticExtent &row : llvm::reverse(extents)) {
    words.append({row.input * Structs::FieldCount + Structs::Extents, row.dim,
                  row.extent, std::ssize(messages)});
    messages += row.describe() + '\0';
  }

  ImplicitLocOpBuilder &b = abi.builder;
  Type pointer = b.getType<LLVM::LLVMPointerType>(), i64 = b.getI64Type();
  b.clearInsertionPoint();
  auto table = LLVM::GlobalOp::create(
      b, LLVM::LLVMArrayType::get(i64, words.size()), /*isConstant=*/true,
      LLVM::Linkage::Private, "refold_extents", b.getI64TensorAttr(words));
  auto check = func::FuncOp::create(b, "refold_check",
                                    b.getFunctionType(pointer, pointer));
  makeInternal(check);
  symbols.insert(table);
  symbols.insert(check);

  b.setInsertionPointToStart(check.addEntryBlock());
  auto at = [&](Value base, Type element, Value number) -> Value {
    return LLVM::GEPOp::create(b, pointer, element, base, number);
  };
  auto load = [&](Type type, Value address) -> Value {
    return LLVM::LoadOp::create(b, type, address);
  };
  auto number = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(b, value, 64);
  };
  Value text = LLVM::createGlobalString(b.getLoc(), b,
                                        (check.getName() + "_messages").str(),
                                        messages, LLVM::Linkage::Private);
  Value none = LLVM::ZeroOp::create(b, pointer);
  auto loop = scf::ForOp::create(b, number(0), number(std::ssize(words)),
                                 number(ColumnCount), none);
  func::ReturnOp::create(b, loop.getResults());

  b.setInsertionPointToStart(loop.getBody());
  Value row =
      at(LLVM::AddressOfOp::create(b, table), i64, loop.getInductionVar());
  auto column = [&](Column which) { return load(i64, abi.word(row, which)); };
  Value shape = load(pointer, at(check.getArgument(0), i64, column(Field)));
  Value given = load(i64, at(shape, i64, column(Dim)));
  Value isRight =
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq, given, column(Extent));
  Value message = at(text, b.getI8Type(), column(Message));
  scf::YieldOp::create(
      b, LLVM::SelectOp::create(b, isRight, loop.getRegionIterArg(0), message)
             .getResult());
  return check;
}

void refold::checkExtentsFirst(ArrayRef<func::FuncOp> functions,
                               ArrayRef<StaticExtent> extents,
                               const LLVMTypeConverter &types,
                               SymbolTable &symbols) {
  Location loc = functions.front()->getLoc();
  ImplicitLocOpBuilder b(loc, loc.getContext());
  func::FuncOp check = createCheck({b, types}, extents, symbols);
  for (func::FuncOp rest : functions) {
    func::FuncOp first = rest.cloneWithoutRegions();
    (void)symbols.rename(rest, (rest.getName() + "_checked").str());
    makeInternal(rest);
    symbols.insert(first);

    b.setInsertionPointToStart(first.addEntryBlock());
    Value message =
        func::CallOp::create(b, check, first.getArgument(0)).getResult(0);
    Value isFine =
        LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::eq, message,
                             LLVM::ZeroOp::create(b, message.getType()));
    auto proceed = [&](bool holds) -> SmallVector<Value> {
      if (!holds)
        return {message};
      return func::CallOp::create(b, rest, first.getArguments()).getResults();
    };
    func::ReturnOp::create(b, createIfElse(b, isFine, proceed));
  }
}
