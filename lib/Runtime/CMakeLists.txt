autosched_library(AutoschedRuntime
  Channel.cpp
  ChildProcess.cpp
  CodeObject.cpp
  Compare.cpp
  Connection.cpp
  CudaDriver.cpp
  Driver.cpp
  Executor.cpp
  Files.cpp
  Frames.cpp
  HipDriver.cpp
  InstalledFile.cpp
  LaunchPlan.cpp
  LocalHost.cpp
  Model/SavedModel.cpp
  Npy.cpp
  PlanMemory.cpp
  PlanPrinter.cpp
  PlanSerialization.cpp
  PlanSizes.cpp
  Process.cpp
  Random.cpp
  RemoteHost.cpp
  StepQueue.cpp
  StoredForm.cpp
  Tensor.cpp
  Timer.cpp
  VendorDriver.cpp
  WorkerClient.cpp
  LINK ${CMAKE_DL_LIBS} Threads::Threads)
set_source_files_properties(LocalHost.cpp PROPERTIES
  COMPILE_DEFINITIONS AUTOSCHED_RELEASE="${PROJECT_VERSION}")
target_include_directories(AutoschedRuntime PRIVATE .)

# libAutoschedRuntime.so: the C API, and the functions that mlir-runner needs.
# The static library stays hidden.
add_library(AutoschedRuntimeShared SHARED
  MgpuWrappers.cpp
  Model/CApi.cpp
  Model/CallSequence.cpp
  Model/Model.cpp
  Model/Session.cpp)
target_include_directories(AutoschedRuntimeShared PRIVATE .)
target_link_libraries(AutoschedRuntimeShared PRIVATE AutoschedRuntime)
target_link_options(AutoschedRuntimeShared PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(AutoschedRuntimeShared PROPERTIES
  OUTPUT_NAME AutoschedRuntime CXX_VISIBILITY_PRESET hidden)
