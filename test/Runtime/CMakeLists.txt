autosched_tool(autosched-runtime-test
  Inputs/ExecutorTests.cpp
  Inputs/PlanTests.cpp
  Inputs/ProcessTests.cpp
  Inputs/TensorTests.cpp
  Inputs/Harness.cpp
  LINK AutoschedRuntime)
target_include_directories(autosched-runtime-test PRIVATE
                           ${PROJECT_SOURCE_DIR}/lib)

# Builds lib/<folder>/<file>, a vendor's library on top of a fake GPU.
function(mock_driver folder file source)
  add_library(${folder} MODULE ${source} Inputs/FakeGpu.cpp)
  set_target_properties(${folder} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder})
endfunction()

mock_driver(mock-hip7 libamdhip64.so.7 Inputs/MockHip.cpp)
target_compile_definitions(mock-hip7 PRIVATE MOCK_HIP_MAJOR=7)
mock_driver(mock-hip5 libamdhip64.so.5 Inputs/MockHip.cpp)
target_compile_definitions(mock-hip5 PRIVATE MOCK_HIP_MAJOR=5)

# This mock takes its symbols, signatures and constants from NVIDIA's header, so
# that it tests ours against them.
find_path(CUDA_HEADER_DIR cuda.h PATHS /usr/local/cuda/include)
if(CUDA_HEADER_DIR)
  mock_driver(mock-cuda libcuda.so.1 Inputs/MockCuda.cpp)
  target_include_directories(mock-cuda SYSTEM PRIVATE ${CUDA_HEADER_DIR})
endif()
