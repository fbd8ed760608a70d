//===- Emit.cpp - A program's text at each phase --------------------------===//

#include "refold/Engine/Emit.h"

#include "Compilation.h"
#include "refold/Analysis/Describe.h"
#include "refold/Engine/Failure.h"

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
  std::string entry = program.getEntry().getSymName().str();
  if (!json::isUTF8(entry))
    entry = json::fixUTF8(entry);
  if (Error error = compilation->runTo(phase))
    return error;
  return formatv("{0}", describeFunctions(program.getModule(), details)[entry]);
}

Expected<std::string> refold::engine::describe(const Source &source,
                                               const Options &options,
                                               Phase phase, bool details) {
  return perform(DescribeJob{source, options, phase, details});
}
