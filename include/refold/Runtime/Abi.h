//===- Abi.h - The C interface of a compiled kernel -------------*- C++ -*-===//
//
// A kernel is two functions, `refold_plan` and `refold_run`. Both return null,
// or a static message that says why the inputs cannot be used. The caller owns
// all memory.
//
// A CPU's kernel may have a preparing step, which is two more functions of the
// same types, `refold_prepare_plan` and `refold_prepare_run`. They take the
// kernel's inputs and look only at its weights. Their one output is a block of
// bytes, aligned to 64, which the kernel takes after its own inputs. The block
// holds no addresses, and serves for as long as the weights stay the same.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_RUNTIME_ABI_H
#define REFOLD_RUNTIME_ABI_H

#include <cstdint>

extern "C" {

/// An argument or a result. A scalar is a tensor of rank 0, an `i1` takes one
/// byte, and strides count elements.
struct RefoldTensor {
  void *data;
  int64_t *extents;
  int64_t *strides;
};

/// One of the independent pieces of a parallel loop. No two tasks that run at
/// the same time have the same `thread`.
using RefoldTask = void (*)(void *context, int64_t index, int64_t thread);

/// The threads that the host lends to a kernel.
struct RefoldThreads {
  /// Runs `task` for each index below `tasks`, and returns when all have
  /// finished. `tasks` may be zero. Any order is right, but where tasks differ
  /// the long ones are numbered first.
  void (*parallelFor)(RefoldThreads *self, int64_t tasks, RefoldTask task,
                      void *context);
  /// Every `thread` that a task receives is below this.
  int64_t count;
};

/// Checks the inputs' extents against each other, fills in the `extents` of the
/// outputs, and stores how much scratch memory a run on `threads` needs.
using RefoldPlan = const char *(*)(const RefoldTensor *inputs,
                                   RefoldTensor *outputs, int64_t threads,
                                   int64_t *scratchBytes);

/// Computes the outputs, which are dense, row-major and overlap nothing.
/// One with `refold.overwrites` may instead be that input, if it is dense.
/// `scratch` is aligned to 64 bytes.
using RefoldRun = const char *(*)(const RefoldTensor *inputs,
                                  const RefoldTensor *outputs, void *scratch,
                                  RefoldThreads *threads);

/// A tensor, and the box that each copy of it moves to shared memory. Dimension
/// 0 is the contiguous one, and strides count bytes. All fields are words.
struct RefoldBox {
  void *data;
  int64_t elementBytes, rank;
  /// The width of the swizzle, which is that of the box.
  int64_t swizzleBytes;
  struct Dimension {
    int64_t extent, stride, box;
  } dimensions[5];
};

/// The GPU that the host lends to a kernel. Work is done in the order in which
/// it is asked for. After a failure, the device keeps the first message for its
/// owner, launches nothing more, and reads zeros.
struct RefoldDevice {
  /// Starts the function `name` of the kernel's device code. `arguments` holds
  /// the address of each parameter. `blocks` may be zero.
  void (*launch)(RefoldDevice *self, const char *name, int64_t blocks,
                 int64_t threads, int64_t sharedBytes, void **arguments);
  /// Waits for the work so far, and copies device memory to the host.
  void (*read)(RefoldDevice *self, void *to, const void *from, int64_t bytes);
  void (*write)(RefoldDevice *self, void *to, const void *from, int64_t bytes);
  /// The device's copy of a constant of the kernel, which is made once.
  void *(*constant)(RefoldDevice *self, const void *data, int64_t bytes);
  /// For a buffer that the plan cannot place, because its size is data.
  void *(*allocate)(RefoldDevice *self, int64_t bytes);
  void (*release)(RefoldDevice *self, void *memory);
  /// Fills the 128 bytes of a tensor map, which are aligned to 64. The tensor
  /// may be empty, and the map is then never used.
  void (*describe)(RefoldDevice *self, void *map, const RefoldBox *box);
};

/// The two functions of a GPU kernel. The `data` of a tensor and `scratch` are
/// device memory, aligned to 16 bytes. An argument or result that the program
/// declares as a plain scalar lies in host memory, as all extents do.
using RefoldDevicePlan = const char *(*)(const RefoldTensor *inputs,
                                         RefoldTensor *outputs,
                                         RefoldDevice *device,
                                         int64_t *scratchBytes);
using RefoldDeviceRun = const char *(*)(const RefoldTensor *inputs,
                                        const RefoldTensor *outputs,
                                        void *scratch, RefoldDevice *device);
}

#endif // REFOLD_RUNTIME_ABI_H
