//===- FrontEnds.cpp - What JAX and torch-mlir print ----------------------===//

#include "FrontEnds.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

/// The number of elements, if `type` starts like `3x5xi1>`.
static std::optional<size_t> countBooleans(StringRef type) {
  size_t count = 1, extent = 0;
  while (!type.consumeInteger(/*Radix=*/10, extent) && type.consume_front("x"))
    count = SaturatingMultiply(count, extent);
  return type.starts_with("i1>") ? std::optional(count) : std::nullopt;
}

static std::string packBooleans(StringRef text) {
  std::string packed(text);
  StringRef rest = text;
  while (!(rest = rest.split("dense<\"0x").second).empty()) {
    StringRef hex = rest.take_while(isHexDigit);
    StringRef type = rest.drop_front(hex.size());
    size_t count = hex.size() / 2;
    if (!type.consume_front("\"> : tensor<") || countBooleans(type) != count)
      continue;
    SmallVector<uint8_t> bits(divideCeil(count, 8));
    for (size_t at = 0; at < count; ++at)
      bits[at / 8] |= unsigned(hex.substr(2 * at, 2) != "00") << at % 8;
    std::string literal = toHex(bits) + '"';
    literal.resize(hex.size() + 1, ' ');
    packed.replace(hex.data() - text.data(), literal.size(), literal);
  }
  return packed;
}

std::unique_ptr<MemoryBuffer> refold::engine::makeParsable(StringRef bytes,
                                                           StringRef name) {
  if (mlir::isBytecode({bytes, name}))
    return MemoryBuffer::getMemBufferCopy(bytes, name);
  constexpr StringLiteral byteOrderMark = "\xEF\xBB\xBF";
  bytes.consume_front(byteOrderMark);
  return MemoryBuffer::getMemBufferCopy(packBooleans(bytes), name);
}

static LogicalResult checkResource(mlir::DenseResourceElementsAttr resource,
                                   mlir::Location loc) {
  mlir::ShapedType type = resource.getType();
  if (!resource.getRawHandle().getBlob())
    return mlir::emitError(loc)
           << "the values of this constant are not in the file; print the "
              "module again with its resources, and without "
              "large_elements_limit, large_resource_limit or "
              "--mlir-elide-elementsattrs-if-larger, or pass the weights as "
              "arguments";
  if (!type.getElementType().isIntOrFloat())
    return success();
  size_t wanted =
      type.getNumElements() * divideCeil(type.getElementTypeBitWidth(), 8);
  if (resource.getData().size() == wanted)
    return success();
  return mlir::emitError(loc)
         << "a " << type << " takes " << wanted << " bytes, but the resource '"
         << resource.getRawHandle().getKey() << "' has "
         << resource.getData().size();
}

LogicalResult refold::engine::checkWeights(mlir::ModuleOp module) {
  mlir::WalkResult walk = module.walk([](mlir::Operation *op) {
    for (mlir::NamedAttribute attribute : op->getAttrs())
      if (auto resource =
              dyn_cast<mlir::DenseResourceElementsAttr>(attribute.getValue());
          resource && failed(checkResource(resource, op->getLoc())))
        return mlir::WalkResult::interrupt();
    return mlir::WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

StringRef refold::engine::adviseOn(StringRef complaint) {
  auto names = [&](const Twine &dialect) {
    return complaint.contains(("`" + dialect + "'").str()) ||
           complaint.contains(("!\"" + dialect + "\"").str());
  };
  if (names("chlo"))
    return "Refold reads linalg on tensors, so run the passes "
           "chlo-legalize-to-stablehlo and stablehlo-legalize-to-linalg";
  if (names("torch"))
    return "Refold reads linalg on tensors, so ask torch-mlir for "
           "output_type=\"linalg-on-tensors\"";
  if (names("tm_tensor"))
    return "torch-mlir has no linalg for this op; ask it for "
           "output_type=\"stablehlo\", and run the pass "
           "stablehlo-legalize-to-linalg on that";
  if (complaint.contains("unregistered dialect"))
    return "Refold reads only its own dialect and those of upstream MLIR";
  return {};
}
