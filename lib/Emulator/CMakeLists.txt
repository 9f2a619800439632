add_library(AutoschedEmulatorCore OBJECT
  Chip.cpp
  CodeObject.cpp
  KernelAbi.cpp
  Launch.cpp
  Memory.cpp
  Metadata.cpp
  Program.cpp
  Hip/Buffers.cpp
  Hip/Controls.cpp
  Hip/GraphNodes.cpp
  Hip/MappedMemory.cpp
  Hip/Modules.cpp
  Hip/Streams.cpp
  Instructions/Addressing.cpp
  Instructions/Atomic.cpp
  Instructions/Comparison.cpp
  Instructions/Control.cpp
  Instructions/Conversion.cpp
  Instructions/CrossLane.cpp
  Instructions/Decoder.cpp
  Instructions/Derived.cpp
  Instructions/Division.cpp
  Instructions/Extrema.cpp
  Instructions/Float.cpp
  Instructions/Integer.cpp
  Instructions/LoadStore.cpp
  Instructions/Matrix.cpp
  Instructions/MatrixOperation.cpp
  Instructions/Opcodes.cpp
  Instructions/Scalar.cpp
  Instructions/SmallFloats.cpp
  Instructions/Synchronization.cpp
  Instructions/VectorOpcode.cpp
  Instructions/VectorOperation.cpp
  Monitor/GlobalChecker.cpp
  Monitor/LdsChecker.cpp
  Monitor/LdsLoadChecker.cpp
  Monitor/Monitor.cpp
  Monitor/Traffic.cpp
  Monitor/UnwrittenChecker.cpp
  Monitor/WaitChecker.cpp)
target_include_directories(AutoschedEmulatorCore PUBLIC .)
target_link_libraries(AutoschedEmulatorCore PUBLIC AutoschedLLVM Threads::Threads)
set_target_properties(AutoschedEmulatorCore PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Each instruction rounds exactly as the hardware does, so nothing may be fused.
# A lane loop that a host cannot vectorise is slow but right: no warning.
target_compile_options(AutoschedEmulatorCore PUBLIC -fno-exceptions
  -fvisibility=hidden -fvisibility-inlines-hidden
  -ffp-contract=off -fno-math-errno -fopenmp-simd
  $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

# A library that exports the functions of one version of HIP, and those of
# Emulator.h, alone.
function(emulated_hip name major)
  add_library(${name} SHARED Hip/Device.cpp)
  target_compile_definitions(${name} PRIVATE AUTOSCHED_HIP_MAJOR=${major})
  target_link_libraries(${name} PRIVATE AutoschedEmulatorCore)
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL
                      LINKER:--no-undefined)
  # In this folder, a program that looks for HIP finds it.
  set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulated-rocm${major})
  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${CMAKE_COMMAND} -E create_symlink ../$<TARGET_FILE_NAME:${name}>
            ${folder}/libamdhip64.so.${major})
endfunction()

emulated_hip(AutoschedEmulator 6)
emulated_hip(AutoschedEmulatorHip5 5)
