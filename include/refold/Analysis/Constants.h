//===- Constants.h - Values that are known at compile time ------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_CONSTANTS_H
#define REFOLD_ANALYSIS_CONSTANTS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// The constant that `value` is, or null.
Attribute attributeOf(Value value);

/// The same, or the elements of a constant global that `array` names.
Attribute constantIn(Value array);

/// Whether `constant` holds each of its elements, in whole bytes.
bool isStored(Attribute constant);

/// Those bytes, or none if it does not.
ArrayRef<char> storedBytesOf(Attribute constant);

/// Whether `constant` is stored, and holds only finite floats.
bool holdsFiniteFloats(Attribute constant);

/// One element of a constant that is dense or stored.
Attribute elementOf(ElementsAttr constant, ArrayRef<int64_t> indices);

} // namespace refold

#endif // REFOLD_ANALYSIS_CONSTANTS_H
