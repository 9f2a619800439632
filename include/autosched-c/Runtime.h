//===- Runtime.h - Loads and calls a saved model, from C ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These functions are in libAutoschedRuntime.so, which needs no LLVM.
// docs/guides/deploy.md has a whole program.
//
// A function that can fail returns a status, and leaves its message for
// `autoschedGetLastError`. Any thread may use a model; the host's side of its
// calls is taken in turn.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_C_RUNTIME_H
#define AUTOSCHED_C_RUNTIME_H

// NOLINTBEGIN(modernize-use-using)

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AUTOSCHED_CAPI __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

typedef enum AutoschedStatus {
  AutoschedSuccess = 0,
  /// A wrong index, count, type or shape, or a parameter that is not set.
  AutoschedInvalidArgument,
  /// A file could not be read or written.
  AutoschedFileError,
  /// Not a saved model, or one that is truncated, corrupt or newer.
  AutoschedInvalidModel,
  /// There is no GPU, or no driver for it.
  AutoschedNoDevice,
  /// There is a GPU, but the model was compiled for another chip.
  AutoschedWrongChip,
  /// An assertion of the model's own failed, such as an index's range check.
  AutoschedAssertionFailed,
  /// Anything else: the driver's errors, and running out of memory.
  AutoschedError,
} AutoschedStatus;

/// The message of this thread's last failure. It lasts until the next one.
AUTOSCHED_CAPI const char *autoschedGetLastError(void);

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

/// `I1` takes one byte, 0 or 1, and `Index` eight. Integers have no sign.
typedef enum AutoschedElementType {
  AutoschedI1 = 0,
  AutoschedI8,
  AutoschedI16,
  AutoschedI32,
  AutoschedI64,
  AutoschedIndex,
  AutoschedF16,
  AutoschedBF16,
  AutoschedF32,
  AutoschedF64,
  AutoschedF8E4M3FN,
  AutoschedF8E4M3FNUZ,
  AutoschedF8E5M2,
  AutoschedF8E5M2FNUZ,
  AutoschedF8E4M3,
  AutoschedF8E3M4,
  AutoschedF8E4M3B11FNUZ,
  AutoschedComplexF32,
  AutoschedComplexF64,
} AutoschedElementType;

/// As MLIR spells it, such as `bf16`. Null for an unknown type.
AUTOSCHED_CAPI const char *autoschedElementTypeGetName(AutoschedElementType);
/// 0 for an unknown type.
AUTOSCHED_CAPI size_t autoschedElementTypeGetSize(AutoschedElementType);

/// In a model's signature, an extent that may differ from call to call.
#define AUTOSCHED_DYNAMIC (-1)

/// A dense, row-major tensor's type. A scalar has rank 0.
typedef struct AutoschedTensorType {
  AutoschedElementType elementType;
  size_t rank;
  const int64_t *shape;
} AutoschedTensorType;

/// Memory that the caller owns. `data` may be null if there are no elements.
typedef struct AutoschedTensor {
  AutoschedTensorType type;
  void *data;
  /// Whether `data` is in the memory of the model's GPU, not of the host.
  bool isOnDevice;
} AutoschedTensor;

/// A `hipStream_t` or a `cudaStream_t`. Null is the default stream.
typedef void *AutoschedStream;

//===----------------------------------------------------------------------===//
// Loading and saving. None of this needs a GPU.
//===----------------------------------------------------------------------===//

/// A compiled function and the values of its parameters. It holds machine code,
/// so load only models that you trust.
typedef struct AutoschedModel AutoschedModel;

AUTOSCHED_CAPI AutoschedStatus autoschedModelLoadFile(const char *path,
                                                      AutoschedModel **model);
/// Keeps no reference to `bytes`. A bare launch plan is accepted too.
AUTOSCHED_CAPI AutoschedStatus autoschedModelLoadBytes(const void *bytes,
                                                       size_t size,
                                                       AutoschedModel **model);
/// Waits for the model's queued work, and prints a failed assertion that has
/// not been reported to standard error. Null is allowed.
AUTOSCHED_CAPI void autoschedModelDestroy(AutoschedModel *model);

/// Writes the model with the parameters that are set. If this fails, what was
/// at `path` stays as it was.
AUTOSCHED_CAPI AutoschedStatus autoschedModelSaveFile(AutoschedModel *model,
                                                      const char *path);
/// Calls `receive` once, with what `autoschedModelSaveFile` would write.
AUTOSCHED_CAPI AutoschedStatus autoschedModelSaveBytes(
    AutoschedModel *model,
    void (*receive)(const void *bytes, size_t size, void *context),
    void *context);

/// Text that is saved with the model and means nothing to the runtime, such as
/// the names of its arguments. A null `value` removes the key.
AUTOSCHED_CAPI AutoschedStatus autoschedModelSetMetadata(AutoschedModel *model,
                                                         const char *key,
                                                         const char *value);
/// Null if there is none. The text lasts until the key is set again.
AUTOSCHED_CAPI const char *autoschedModelGetMetadata(AutoschedModel *model,
                                                     const char *key);

//===----------------------------------------------------------------------===//
// The signature. Strings and shapes last as long as the model.
//
// Each argument is a parameter, which is set once, or an input, which is given
// to each call. An `index` counts both, as in the original function. State
// is a parameter that calls change. Its new value is not among the results.
//===----------------------------------------------------------------------===//

AUTOSCHED_CAPI const char *autoschedModelGetName(const AutoschedModel *model);
/// Such as `gfx942` or `sm_90`.
AUTOSCHED_CAPI const char *autoschedModelGetChip(const AutoschedModel *model);
AUTOSCHED_CAPI size_t
autoschedModelGetNumArguments(const AutoschedModel *model);
AUTOSCHED_CAPI size_t autoschedModelGetNumInputs(const AutoschedModel *model);
AUTOSCHED_CAPI size_t autoschedModelGetNumResults(const AutoschedModel *model);
AUTOSCHED_CAPI AutoschedStatus autoschedModelGetArgumentType(
    const AutoschedModel *model, size_t index, AutoschedTensorType *type);
AUTOSCHED_CAPI AutoschedStatus autoschedModelGetResultType(
    const AutoschedModel *model, size_t index, AutoschedTensorType *type);
/// These two are false for an index out of range.
AUTOSCHED_CAPI bool autoschedModelIsParameter(const AutoschedModel *model,
                                              size_t index);
AUTOSCHED_CAPI bool autoschedModelIsParameterSet(AutoschedModel *model,
                                                 size_t index);

/// The position among the inputs of the one whose new value result number
/// `index` is, or else -1.
AUTOSCHED_CAPI ptrdiff_t
autoschedModelGetUpdatedInput(const AutoschedModel *model, size_t index);

/// Writes the shape that result number `index` has for these inputs, whose
/// `data` is not looked at. `shape` has room for the result's rank.
AUTOSCHED_CAPI AutoschedStatus autoschedModelInferResultShape(
    AutoschedModel *model, const AutoschedTensor *inputs, size_t numInputs,
    size_t index, int64_t *shape);

//===----------------------------------------------------------------------===//
// The device
//===----------------------------------------------------------------------===//

typedef enum AutoschedDriver {
  /// HIP or CUDA, as the model's chip needs; never the emulator.
  AutoschedDriverAuto = 0,
  AutoschedDriverHip,
  AutoschedDriverCuda,
  AutoschedDriverEmulator,
} AutoschedDriver;

/// All zeros are the defaults.
typedef struct AutoschedDeviceOptions {
  AutoschedDriver driver;
  /// Whether to use GPU number `ordinal`, not the first that runs the model.
  bool hasOrdinal;
  int32_t ordinal;
  /// The HIP, CUDA or emulator library to load in place of the usual one.
  const char *library;
  /// The emulator fails on races, missing waits and reads of unwritten memory.
  bool checksHazards;
  /// No call waits only for the outcome of the model's assertions. A failure is
  /// reported once: by `autoschedModelSynchronize`, or by the first call after
  /// the GPU has met it, which then does nothing. That holds for calls that are
  /// replayed in the caller's graph too.
  bool defersAssertions;
} AutoschedDeviceOptions;

typedef struct AutoschedDeviceInfo {
  /// Never `AutoschedDriverAuto`.
  AutoschedDriver driver;
  int32_t ordinal;
  /// These last until the model is attached again or destroyed.
  const char *name, *chip, *runtimeVersion;
} AutoschedDeviceInfo;

/// Puts the code and the parameters on a device, or moves them to another. Null
/// `options` are the defaults, with which the functions below attach a model
/// that is not attached yet. After a failure, the model is where it was.
AUTOSCHED_CAPI AutoschedStatus autoschedModelAttach(
    AutoschedModel *model, const AutoschedDeviceOptions *options);
AUTOSCHED_CAPI AutoschedStatus
autoschedModelGetDevice(AutoschedModel *model, AutoschedDeviceInfo *info);
/// Gives the value for the option `attached` of a job that compiles for this
/// GPU. It lasts until this thread asks again.
AUTOSCHED_CAPI AutoschedStatus autoschedDescribeGpu(
    const AutoschedDeviceOptions *options, const char **description);

//===----------------------------------------------------------------------===//
// Calling
//===----------------------------------------------------------------------===//

/// Copies `value`, after the work queued on `stream`, and waits. A value in
/// host memory needs no GPU, and does not attach the model.
AUTOSCHED_CAPI AutoschedStatus autoschedModelSetParameter(
    AutoschedModel *model, size_t index, const AutoschedTensor *value,
    AutoschedStream stream);

/// Calls `receive` once, with a copy in host memory that lasts until it
/// returns. State has the value that the calls so far leave.
AUTOSCHED_CAPI AutoschedStatus autoschedModelReadParameter(
    AutoschedModel *model, size_t index,
    void (*receive)(const AutoschedTensor *value, void *context),
    void *context);

/// Queues one call on `stream`. `inputs` are the arguments that are not
/// parameters, in order. A result may overlap no other tensor, but one that
/// updates an input may be that very tensor, which is then changed in place.
/// Otherwise the input is copied to it first, and stays as it was.
///
/// Kernels read and write device tensors in place, at any addresses from call
/// to call; only one that is not aligned to 16 bytes goes through a copy. The
/// call returns at once unless a tensor is in host memory or the model has
/// assertions. Calls share a workspace, so on different streams too they run in
/// the order in which they were made.
AUTOSCHED_CAPI AutoschedStatus autoschedModelCall(
    AutoschedModel *model, const AutoschedTensor *inputs, size_t numInputs,
    const AutoschedTensor *results, size_t numResults, AutoschedStream stream);

/// The bytes that a call with these inputs needs for its temporaries.
AUTOSCHED_CAPI AutoschedStatus autoschedModelInferWorkspaceSize(
    AutoschedModel *model, const AutoschedTensor *inputs, size_t numInputs,
    size_t *sizeBytes);

/// Like `autoschedModelCall`, but the temporaries lie in the caller's device
/// memory, which is aligned to 256 bytes and overlaps no tensor. It is free
/// again once `stream` has passed the call.
AUTOSCHED_CAPI AutoschedStatus autoschedModelCallWithWorkspace(
    AutoschedModel *model, const AutoschedTensor *inputs, size_t numInputs,
    const AutoschedTensor *results, size_t numResults, void *workspace,
    size_t sizeBytes, AutoschedStream stream);

/// From now on, calls queue their steps one by one, and run `observe` before
/// each, so that it can queue events or markers between them. `kernel` is null
/// for a copy or a fill. It must not use the model. A null `observe` ends this.
AUTOSCHED_CAPI AutoschedStatus autoschedModelObserveSteps(
    AutoschedModel *model, void (*observe)(const char *kernel, void *context),
    void *context);

/// Waits for every call so far, and reports a failed assertion. Once a call has
/// been captured into a graph, it waits for the whole device.
AUTOSCHED_CAPI AutoschedStatus autoschedModelSynchronize(AutoschedModel *model);

/// What is 0 is chosen as docs/runtime.md describes.
typedef struct AutoschedBenchmarkOptions {
  double budgetMs;
  uint32_t samples;
  uint32_t callsPerGraph;
  /// Parameters come from memory, not from a warm cache.
  bool rotateParameters;
} AutoschedBenchmarkOptions;

/// The device's time for one call.
typedef struct AutoschedTiming {
  /// If set, the times come from instruction counts and were not measured.
  bool isEmulated;
  double meanUs, stddevUs, medianUs, minUs;
  uint32_t samples, warmupSamples, callsPerGraph;
  bool usedGraph;
} AutoschedTiming;

/// Times graph replays as `autosched-run --benchmark` does, on copies of the
/// tensors. Null `inputs` are random, in the shapes that were tuned for, and so
/// are parameters that are not set. `options` may be null.
AUTOSCHED_CAPI AutoschedStatus autoschedModelBenchmark(
    AutoschedModel *model, const AutoschedTensor *inputs, size_t numInputs,
    AutoschedStream stream, const AutoschedBenchmarkOptions *options,
    AutoschedTiming *timing);

//===----------------------------------------------------------------------===//
// Device memory, for callers that have no other way to it
//===----------------------------------------------------------------------===//

/// Memory on the device of a model, which it may outlive.
typedef struct AutoschedBuffer AutoschedBuffer;

AUTOSCHED_CAPI AutoschedStatus autoschedBufferCreate(AutoschedModel *model,
                                                     size_t size,
                                                     AutoschedBuffer **buffer);
/// Null is allowed.
AUTOSCHED_CAPI void autoschedBufferDestroy(AutoschedBuffer *buffer);
/// The address on the device.
AUTOSCHED_CAPI void *autoschedBufferGetData(const AutoschedBuffer *buffer);
/// These two copy the first `size` bytes after the work queued on `stream`, and
/// wait.
AUTOSCHED_CAPI AutoschedStatus autoschedBufferWrite(AutoschedBuffer *buffer,
                                                    const void *source,
                                                    size_t size,
                                                    AutoschedStream stream);
AUTOSCHED_CAPI AutoschedStatus
autoschedBufferRead(const AutoschedBuffer *buffer, void *target, size_t size,
                    AutoschedStream stream);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-use-using)

#endif // AUTOSCHED_C_RUNTIME_H
