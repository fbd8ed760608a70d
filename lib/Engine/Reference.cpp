//===- Reference.cpp - A source in the reference evaluator ----------------===//

#include "refold/Engine/Reference.h"

#include "Jobs.h"
#include "Program.h"
#include "refold/Dialect/Compile/CompileOps.h"
#include "refold/Engine/Failure.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

Expected<std::pair<reference::Code, Signature>> ReferenceJob::run() const {
  std::unique_ptr<Program> program;
  if (Error error = Program::parse(source).moveInto(program))
    return error;
  program->getModule().walk([](compile::ScriptOp script) { script.erase(); });
  std::optional<reference::Code> code =
      reference::compile(program->getEntry(), widen);
  if (!code)
    return program->takeError();

  Signature signature = program->getSignature();
  for (TensorSpec &output : signature.outputs)
    if (widen && output.element.getFormat())
      output.element = {ElementType::Kind::Float, 64};
  return std::pair(std::move(*code), std::move(signature));
}

Expected<std::unique_ptr<Reference>> Reference::compile(const Source &source,
                                                        bool widen) {
  auto compiled = perform(ReferenceJob{source, widen});
  if (!compiled)
    return compiled.takeError();
  std::unique_ptr<Reference> result(new Reference);
  result->signature = std::move(compiled->second);
  if (Error error = reference::Evaluator::load(std::move(compiled->first))
                        .moveInto(result->evaluator))
    return Failure::create(Failure::Kind::Compile, "{0}: error: {1}",
                           source.filename, toString(std::move(error)));
  return result;
}

Reference::~Reference() = default;

static Error classify(const StringError &error) {
  bool isMemory = error.convertToErrorCode() == std::errc::not_enough_memory;
  return make_error<Failure>(isMemory ? Failure::Kind::Memory
                                      : Failure::Kind::Value,
                             error.getMessage());
}

Expected<SmallVector<Tensor, 1>>
Reference::run(ArrayRef<TensorView> inputs) const {
  if (Error error = checkViews(inputs, signature.inputs, "input"))
    return error;
  Expected<std::vector<reference::Result>> results =
      evaluator->run(map_to_vector(inputs, std::mem_fn(&TensorView::toAbi)));
  if (!results)
    return handleErrors(results.takeError(), classify);

  SmallVector<Tensor, 1> outputs;
  for (auto [result, type] : zip_equal(*results, signature.outputs))
    outputs.push_back(
        {{type.element, std::move(result.extents)}, std::move(result.buffer)});
  return outputs;
}
