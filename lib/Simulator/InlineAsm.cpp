//===- InlineAsm.cpp - Translating libdevice's inline PTX -----------------===//
//
// libdevice uses it for a few float instructions, and for the long arithmetic
// with which the trigonometric functions reduce their arguments.
//
//===----------------------------------------------------------------------===//

#include "Steps.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace refold;

namespace {
class Translator {
public:
  explicit Translator(IRBuilderBase &builder) : builder(builder) {}

  /// Returns false for a statement that it does not know.
  bool translate(StringRef statement);

  StringMap<Value *> registers;

private:
  Value *read(StringRef operand);
  bool move(StringRef to, ArrayRef<StringRef> rest, bool unpacks);
  Value *buildInteger(StringRef opcode, ArrayRef<Value *> x);

  IRBuilderBase &builder;
  /// The carry or borrow, as an i64.
  Value *carry = nullptr;
};
} // namespace

static auto hasType(Type *type) {
  return [type](Value *value) { return value && value->getType() == type; };
}

Value *Translator::read(StringRef operand) {
  uint32_t number;
  if (to_integer(operand, number))
    return builder.getInt32(number);
  return registers.lookup(operand);
}

/// `mov.b64 {low, high}, whole` if it unpacks, or else the reverse.
bool Translator::move(StringRef to, ArrayRef<StringRef> rest, bool unpacks) {
  Type *word = builder.getInt32Ty(), *wide = builder.getInt64Ty();
  Value *first = read(rest[0]), *second = read(rest[1]);
  if (unpacks) {
    if (!hasType(wide)(second))
      return false;
    registers[to] = builder.CreateTrunc(second, word);
    registers[rest[0]] =
        builder.CreateTrunc(builder.CreateLShr(second, 32), word);
    return true;
  }
  if (!hasType(word)(first) || !hasType(word)(second))
    return false;
  registers[to] =
      builder.CreateOr(builder.CreateZExt(first, wide),
                       builder.CreateShl(builder.CreateZExt(second, wide), 32));
  return true;
}

/// add, sub, mul and mad of u32. A `c` after the name takes the carry in, and
/// `.cc` gives it out.
Value *Translator::buildInteger(StringRef opcode, ArrayRef<Value *> operands) {
  if (!all_of(operands, hasType(builder.getInt32Ty())))
    return nullptr;
  SmallVector<Value *> x;
  for (Value *operand : operands)
    x.push_back(builder.CreateZExt(operand, builder.getInt64Ty()));

  StringRef operation = opcode.take_front(3), rest = opcode.substr(3);
  bool takesCarry = rest.consume_front("c");
  if (!is_contained({"add", "sub", "mul", "mad"}, operation) ||
      x.size() != (operation == "mad" ? 3 : 2) || (takesCarry && !carry))
    return nullptr;
  if (operation == "mul" || operation == "mad") {
    Value *product = builder.CreateMul(x[0], x[1]);
    x[1] = operation == "mad" ? x[2] : builder.getInt64(0);
    if (rest.consume_front(".hi"))
      x[0] = builder.CreateLShr(product, 32);
    else if (rest.consume_front(".lo"))
      x[0] = builder.CreateAnd(product, UINT32_MAX);
    else
      return nullptr;
  }
  if (takesCarry)
    x[1] = builder.CreateAdd(x[1], carry);
  Value *result = operation == "sub" ? builder.CreateSub(x[0], x[1])
                                     : builder.CreateAdd(x[0], x[1]);
  if (rest.consume_front(".cc"))
    carry = builder.CreateAnd(builder.CreateLShr(result, 32), 1);
  return rest == ".u32" ? builder.CreateTrunc(result, builder.getInt32Ty())
                        : nullptr;
}

bool Translator::translate(StringRef statement) {
  SmallVector<StringRef> words;
  SplitString(statement, words, " \t\n,{}");
  if (words.empty() || words[0] == ".reg")
    return true;
  if (words.size() < 3)
    return false;
  StringRef opcode = words[0], to = words[1];
  ArrayRef<StringRef> sources = ArrayRef(words).drop_front(2);
  if (opcode == "mov.b64" && sources.size() == 2)
    return move(to, sources, /*unpacks=*/statement.rtrim().back() != '}');

  SmallVector<Value *> x;
  for (StringRef source : sources)
    x.push_back(read(source));
  Type *real = opcode.ends_with(".f32")   ? builder.getFloatTy()
               : opcode.ends_with(".f64") ? builder.getDoubleTy()
                                          : nullptr;
  Value *result = nullptr;
  if (!real) {
    result = buildInteger(opcode, x);
  } else if (opcode.starts_with("selp.") && x.size() == 3) {
    if (hasType(builder.getInt1Ty())(x[2]) &&
        all_of(drop_end(x), hasType(real)))
      result = builder.CreateSelect(x[2], x[0], x[1]);
  } else if (all_of(x, hasType(real))) {
    result = opcode.starts_with("setp.equ.") && x.size() == 2
                 ? builder.CreateFCmpUEQ(x[0], x[1])
                 : sim::buildScalar(builder, opcode, x, real);
  }
  registers[to] = result;
  return result;
}

Value *sim::buildInlineAsm(IRBuilderBase &builder, StringRef text,
                           ArrayRef<Value *> operands, Type *resultType) {
  auto getName = [](size_t index) { return "$" + std::to_string(index); };
  ArrayRef<Type *> outputs =
      resultType->isStructTy() ? resultType->subtypes() : resultType;

  Translator translator(builder);
  for (auto [index, operand] : enumerate(operands))
    translator.registers[getName(outputs.size() + index)] = operand;
  for (StringRef statement : split(text, ';'))
    if (!translator.translate(statement))
      return nullptr;

  Value *result = PoisonValue::get(resultType);
  for (auto [index, type] : enumerate(outputs)) {
    Value *output = translator.registers.lookup(getName(index));
    if (!hasType(type)(output))
      return nullptr;
    result = resultType->isStructTy()
                 ? builder.CreateInsertValue(result, output, index)
                 : output;
  }
  return result;
}
