autosched_library(AutoschedRuntime
  ChildProcess.cpp
  CodeObject.cpp
  Compare.cpp
  CudaDriver.cpp
  Driver.cpp
  Executor.cpp
  HipDriver.cpp
  InstalledFile.cpp
  LaunchPlan.cpp
  Npy.cpp
  PlanMemory.cpp
  PlanPrinter.cpp
  PlanSerialization.cpp
  Random.cpp
  Tensor.cpp
  Timer.cpp
  VendorDriver.cpp
  WorkerClient.cpp
  LINK ${CMAKE_DL_LIBS} Threads::Threads)

# libAutoschedRuntime.so, for mlir-runner. The static library stays hidden.
add_library(AutoschedRuntimeShared SHARED MgpuWrappers.cpp)
target_link_libraries(AutoschedRuntimeShared PRIVATE AutoschedRuntime)
target_link_options(AutoschedRuntimeShared PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(AutoschedRuntimeShared PROPERTIES
  OUTPUT_NAME AutoschedRuntime CXX_VISIBILITY_PRESET hidden)
