//===- SharedCode.cpp - Merging functions with identical code -------------===//

#include "refold/Target/Common/SharedCode.h"

using namespace mlir;
using Equivalence = OperationEquivalence;

static NamedAttrList attributesButName(Operation *function) {
  NamedAttrList attributes(function->getAttrDictionary());
  attributes.erase(SymbolTable::getSymbolAttrName());
  return attributes;
}

FunctionOpInterface refold::SharedCode::share(FunctionOpInterface function,
                                              SymbolTable &symbols) {
  llvm::hash_code hash(0);
  function.getFunctionBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(
        hash, Equivalence::computeHash(op, Equivalence::ignoreHashValue,
                                       Equivalence::ignoreHashValue,
                                       Equivalence::IgnoreLocations));
  });
  for (FunctionOpInterface other : known[hash])
    if (attributesButName(function) == attributesButName(other) &&
        Equivalence::isRegionEquivalentTo(&function.getFunctionBody(),
                                          &other.getFunctionBody(),
                                          Equivalence::IgnoreLocations)) {
      symbols.erase(function);
      return other;
    }
  return known[hash].emplace_back(function);
}
