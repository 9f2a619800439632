autosched_library(AutoschedRuntime
  Channel.cpp
  ChildProcess.cpp
  CodeObject.cpp
  Compare.cpp
  Connection.cpp
  CudaDriver.cpp
  Driver.cpp
  Executor.cpp
  Frames.cpp
  HipDriver.cpp
  InstalledFile.cpp
  LaunchPlan.cpp
  LocalHost.cpp
  Npy.cpp
  PlanMemory.cpp
  PlanPrinter.cpp
  PlanSerialization.cpp
  Process.cpp
  Random.cpp
  RemoteHost.cpp
  Tensor.cpp
  Timer.cpp
  VendorDriver.cpp
  WorkerClient.cpp
  LINK ${CMAKE_DL_LIBS} Threads::Threads)
set_source_files_properties(LocalHost.cpp PROPERTIES
  COMPILE_DEFINITIONS AUTOSCHED_RELEASE="${PROJECT_VERSION}")

# libAutoschedRuntime.so, for mlir-runner. The static library stays hidden.
add_library(AutoschedRuntimeShared SHARED MgpuWrappers.cpp)
target_link_libraries(AutoschedRuntimeShared PRIVATE AutoschedRuntime)
target_link_options(AutoschedRuntimeShared PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(AutoschedRuntimeShared PROPERTIES
  OUTPUT_NAME AutoschedRuntime CXX_VISIBILITY_PRESET hidden)
