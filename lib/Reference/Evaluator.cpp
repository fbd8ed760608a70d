//===- Evaluator.cpp - The reference evaluator ----------------------------===//

#include "refold/Reference/Evaluator.h"

#include "Steps.h"

#include <csetjmp>

using namespace mlir;
using namespace refold;
using namespace refold::reference;
using llvm::Expected;
using runtime::Buffer;

//===----------------------------------------------------------------------===//
// What the generated code calls
//===----------------------------------------------------------------------===//

namespace {
/// One run of an evaluator. It owns all that the run allocates, so a failure
/// can jump out of the generated code and leak nothing.
struct Run {
  /// Returns false if the run was abandoned.
  bool enter(void (*function)(void **), void **arguments);

  DenseMap<void *, Buffer> buffers;
  /// Empty if it was memory that ran out.
  std::optional<int64_t> failedCheck;
  std::jmp_buf exit;
};
} // namespace

static thread_local Run *current = nullptr;

bool Run::enter(void (*function)(void **), void **arguments) {
  current = this;
  if (setjmp(exit) != 0)
    return false;
  function(arguments);
  return true;
}

static void fail(int64_t check) {
  current->failedCheck = check;
  std::longjmp(current->exit, 1);
}

static void *allocate(size_t bytes) {
  if (Buffer buffer = Buffer::allocate(bytes)) {
    void *memory = buffer.data();
    current->buffers.try_emplace(memory, std::move(buffer));
    return memory;
  }
  std::longjmp(current->exit, 1);
}

static void deallocate(void *memory) { current->buffers.erase(memory); }

static double roundTo(double value, int64_t format, int64_t mode) {
  APFloat number(value);
  bool losesInfo;
  number.convert(APFloat::EnumToSemantics(APFloat::Semantics(format)),
                 llvm::RoundingMode(mode), &losesInfo);
  return number.convertToDouble();
}

static double decode(uint64_t bits, int64_t format) {
  const auto &semantics = APFloat::EnumToSemantics(APFloat::Semantics(format));
  APFloat number(semantics, APInt(APFloat::getSizeInBits(semantics), bits));
  // APFloat would widen a NaN that has no fraction to an infinity.
  return number.isNaN() ? NAN : number.convertToDouble();
}

static uint64_t encode(double value, int64_t format) {
  const auto &semantics = APFloat::EnumToSemantics(APFloat::Semantics(format));
  APFloat number(value);
  bool losesInfo;
  if (APFloat::semanticsHasSignedRepr(semantics) || value > 0)
    number.convert(semantics, APFloat::rmNearestTiesToEven, &losesInfo);
  else
    number = APFloat::getNaN(semantics);
  return number.bitcastToAPInt().getZExtValue();
}

Expected<std::unique_ptr<Evaluator>> Evaluator::load(Code code) {
  auto hook = [](const char *name, auto *function) {
    return runtime::Builtin{name, reinterpret_cast<void (*)()>(function)};
  };
  std::unique_ptr<Evaluator> evaluator(new Evaluator(std::move(code)));
  if (llvm::Error error = evaluator->loaded.load(
          evaluator->code.object,
          {hook(failureHook.data(), fail), hook(roundingHook.data(), roundTo),
           hook(decodingHook.data(), decode), hook(encodingHook.data(), encode),
           hook("_mlir_memref_to_llvm_alloc", allocate),
           hook("_mlir_memref_to_llvm_free", deallocate)}))
    return error;
  auto address = evaluator->loaded.lookUp(packedEntry);
  if (!address)
    return address.takeError();
  evaluator->function = address->toPtr<void(void **)>();
  return evaluator;
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

namespace {
/// A memref's descriptor is these words, and then its extents and its strides.
struct DescriptorHead {
  void *allocated;
  char *aligned;
  int64_t offset;
};
} // namespace

constexpr size_t headWords = sizeof(DescriptorHead) / sizeof(int64_t);

static llvm::Error outOfMemory() {
  return llvm::createStringError(std::errc::not_enough_memory,
                                 "the reference evaluator ran out of memory");
}

Expected<std::vector<Result>>
Evaluator::run(ArrayRef<RefoldTensor> inputs) const {
  int64_t offset = 0;
  SmallVector<RefoldTensor> tensors(inputs);
  SmallVector<void *> arguments;
  for (auto [tensor, rank] : llvm::zip_equal(tensors, code.inputRanks)) {
    arguments.append({static_cast<void *>(&tensor.data),
                      static_cast<void *>(&tensor.data), &offset});
    for (int64_t *words : {tensor.extents, tensor.strides})
      for (int64_t axis = 0; axis < rank; ++axis)
        arguments.push_back(words + axis);
  }
  SmallVector<int64_t> descriptors;
  for (Code::ResultType type : code.resultTypes)
    descriptors.append(headWords + 2 * type.rank, 0);
  arguments.push_back(descriptors.data());

  Run run;
  if (!run.enter(function, arguments.data()))
    return run.failedCheck ? llvm::createStringError(
                                 Twine(code.complaints[*run.failedCheck]))
                           : outOfMemory();

  std::vector<Result> results;
  ArrayRef<int64_t> words = descriptors;
  for (auto [rank, elementBytes] : code.resultTypes) {
    DescriptorHead head;
    std::memcpy(&head, words.data(), sizeof(head));
    ArrayRef<int64_t> extents = words.slice(headWords, rank);
    words = words.drop_front(headWords + 2 * rank);

    size_t bytes = llvm::product_of(extents) * elementBytes;
    Buffer buffer = Buffer::allocate(bytes);
    if (!buffer)
      return outOfMemory();
    std::copy_n(head.aligned + head.offset * elementBytes, bytes,
                static_cast<char *>(buffer.data()));
    results.push_back({std::move(buffer), llvm::to_vector(extents)});
  }
  return results;
}
