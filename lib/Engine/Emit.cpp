//===- Emit.cpp - A program's text at each phase --------------------------===//

#include "refold/Engine/Emit.h"

#include "Compilation.h"
#include "refold/Analysis/Describe.h"
#include "refold/Engine/Failure.h"
#include "refold/Schedule/Schedule.h"

using namespace llvm;
using namespace refold::engine;

Expected<Listing> EmitJob::run() const {
  Expected<Compilation> compilation = Compilation::start(source, options);
  if (!compilation)
    return compilation.takeError();
  if (Error error = compilation->runTo(phase))
    return error;
  Expected<std::string> text = compilation->print(phase);
  if (!text)
    return text.takeError();
  return Listing{std::move(*text), compilation->getProgram().takeRemarks()};
}

Expected<Listing> refold::engine::emit(const Source &source,
                                       const Options &options, Phase phase) {
  return perform(EmitJob{source, options, phase});
}

Expected<std::string> DescribeJob::run() const {
  if (phase < Phase::Formulas || phase > Phase::Tiles)
    return Failure::create(
        Failure::Kind::Value,
        "only formulas, algorithms and tiles can be described");
  Expected<Compilation> compilation = Compilation::start(source, options);
  if (!compilation)
    return compilation.takeError();
  Program &program = compilation->getProgram();
  StringRef name = program.getEntry().getSymName();
  if (Error error = compilation->runTo(phase))
    return error;
  std::string key = json::isUTF8(name) ? name.str() : json::fixUTF8(name);
  json::Value facts = describeFunctions(program.getModule(), details)[key];
  auto entry = program.getModule().lookupSymbol<mlir::func::FuncOp>(name);
  if (json::Object *known = facts.getAsObject(); known && entry && details) {
    json::Array orders;
    for (ArrayRef<unsigned> order : chooseInputOrders(entry))
      orders.push_back(json::Array(order));
    (*known)["input_orders"] = std::move(orders);
  }
  return formatv("{0}", facts);
}

Expected<std::string> refold::engine::describe(const Source &source,
                                               const Options &options,
                                               Phase phase, bool details) {
  return perform(DescribeJob{source, options, phase, details});
}
