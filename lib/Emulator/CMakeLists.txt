# libAutoschedEmulator.so exports HIP's functions and those of Emulator.h alone.
add_library(AutoschedEmulator SHARED
  Chip.cpp
  CodeObject.cpp
  KernelAbi.cpp
  Launch.cpp
  Memory.cpp
  Metadata.cpp
  Program.cpp
  Hip/Buffers.cpp
  Hip/Device.cpp
  Hip/Modules.cpp
  Hip/Streams.cpp
  Instructions/Addressing.cpp
  Instructions/Atomic.cpp
  Instructions/Comparison.cpp
  Instructions/Control.cpp
  Instructions/Conversion.cpp
  Instructions/CrossLane.cpp
  Instructions/Decoder.cpp
  Instructions/Division.cpp
  Instructions/Float.cpp
  Instructions/Integer.cpp
  Instructions/LoadStore.cpp
  Instructions/Opcodes.cpp
  Instructions/Scalar.cpp
  Instructions/VectorOpcode.cpp
  Instructions/VectorOperation.cpp)
target_include_directories(AutoschedEmulator PRIVATE .)
target_link_libraries(AutoschedEmulator PRIVATE AutoschedLLVM Threads::Threads)
target_link_options(AutoschedEmulator PRIVATE LINKER:--exclude-libs,ALL
                    LINKER:--no-undefined)
set_target_properties(AutoschedEmulator PROPERTIES CXX_VISIBILITY_PRESET hidden
                      VISIBILITY_INLINES_HIDDEN ON)
# Each instruction rounds exactly as the hardware does, so nothing may be fused.
# A lane loop that a host cannot vectorise is slow but right: no warning.
target_compile_options(AutoschedEmulator PRIVATE -fno-exceptions
  -ffp-contract=off -fno-math-errno -fopenmp-simd
  $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
