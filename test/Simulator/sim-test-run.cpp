//===- sim-test-run.cpp - Simulates one launch of a kernel in LLVM IR -----===//
//
// An argument is an i64, or `in:FILE` or `out:FILE` for a pointer to that
// file's bytes, which only `out:` lets the kernel change. With a suffix such as
// `:{"element": 2, "extents": [64, 8], "strides": [128], "box": [64, 8]}` it is
// a tensor map of the file, which may also have a "swizzle" and an "offset".
// Prints the statistics.
//
//===----------------------------------------------------------------------===//

#include "refold/Simulator/Simulator.h"
#include "refold/Simulator/TensorMap.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

#include <deque>

using namespace llvm;
using namespace refold;

static cl::opt<std::string> input(cl::Positional, cl::Required);
static cl::list<std::string> arguments(cl::ConsumeAfter);
static cl::opt<std::string> kernel("kernel", cl::init("k"));
static cl::opt<int64_t> blocks("blocks", cl::init(1));
static cl::opt<int64_t> threads("block-size", cl::init(32));
static cl::opt<int64_t> sharedBytes("shared", cl::init(0));
static cl::opt<uint64_t> seed("seed");
static cl::opt<unsigned> dropBarrier("drop-barrier");
static cl::opt<unsigned> dropWait("drop-wait");
static cl::opt<bool> allowEqualStores("allow-equal-stores");

static std::optional<unsigned> ifGiven(const cl::opt<unsigned> &option) {
  if (option.getNumOccurrences())
    return option.getValue();
  return std::nullopt;
}

namespace {
struct alignas(sim::tensorMapAlignment) Parameter {
  char bytes[sim::tensorMapBytes];
};
} // namespace

template <typename Array>
static void copyPrefix(ArrayRef<uint64_t> from, Array &to) {
  llvm::copy(from.take_front(to.size()), to.begin());
}

static Error encodeMap(StringRef text, const char *data, Parameter &map) {
  Expected<json::Value> fields = json::parse(text);
  if (!fields)
    return fields.takeError();
  json::Path::Root root;
  json::ObjectMapper mapper(*fields, root);
  sim::TiledTensor tensor;
  std::vector<uint64_t> extents, strides, box;
  int64_t offset = 0;
  if (!mapper || !mapper.map("element", tensor.elementBytes) ||
      !mapper.map("extents", extents) || !mapper.map("strides", strides) ||
      !mapper.map("box", box) ||
      !mapper.mapOptional("swizzle", tensor.swizzleBytes) ||
      !mapper.mapOptional("offset", offset))
    return root.getError();
  tensor.rank = extents.size();
  tensor.address = data + offset;
  copyPrefix(extents, tensor.extents);
  copyPrefix(strides, tensor.strides);
  copyPrefix(box, tensor.box);
  return sim::encodeTensorMap(tensor, &map);
}

int main(int argc, char **argv) {
  cl::ParseCommandLineOptions(argc, argv);
  ExitOnError check("error: ");

  LLVMContext context;
  SMDiagnostic diagnostic;
  std::unique_ptr<Module> module = parseIRFile(input, diagnostic, context);
  if (!module) {
    diagnostic.print(argv[0], errs());
    return 2;
  }
  std::unique_ptr<sim::Program> program = check(sim::Program::compile(*module));
  module.reset();
  sim::Device device(*program, {seed, ifGiven(dropBarrier), ifGiven(dropWait),
                                allowEqualStores});

  std::vector<std::unique_ptr<WriteThroughMemoryBuffer>> files;
  std::deque<Parameter> values;
  for (StringRef argument : arguments) {
    Parameter &value = values.emplace_back();
    if (int64_t number; to_integer(argument, number)) {
      std::memcpy(value.bytes, &number, sizeof(number));
      continue;
    }
    auto [mode, rest] = argument.split(':');
    auto [path, map] = rest.split(':');
    files.push_back(
        check(errorOrToExpected(WriteThroughMemoryBuffer::getFile(path))));
    char *data = files.back()->getBufferStart();
    device.addMemory(data, files.back()->getBufferSize(), mode == "out", path);
    if (map.empty())
      new (&value) char *(data);
    else
      check(encodeMap(map, data, value));
  }
  SmallVector<void *> addresses(make_pointer_range(values));

  json::Value report = check(
      device.launch(kernel, blocks, threads, sharedBytes, addresses.data()));
  report.getAsObject()->insert({"barrier_sites", program->getNumBarriers()});
  report.getAsObject()->insert({"wait_sites", program->getNumWaits()});
  outs() << report << "\n";
}
