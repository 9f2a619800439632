# autosched_fuzzer(<name> <harness> [MLIR] SOURCES <parsers>... LINK <libraries>...)
#
# The harness defines LLVMFuzzerTestOneInput, and Inputs/<name> holds its seeds
# and finds. It gives two programs:
#
#   autosched-replay-<name>  is always built, and runs those files in the tests;
#   autosched-fuzz-<name>    is built by tools/dev/fuzz.sh, with libFuzzer.
#
# Only the harness and the parsers, named from the project's root, are compiled
# with ASan and UBSan. They take the place of their namesakes in the libraries.
function(autosched_fuzzer name harness)
  cmake_parse_arguments(ARG "MLIR" "" "SOURCES;LINK" ${ARGN})
  if(ARG_MLIR)
    list(APPEND ARG_LINK AutoschedMLIR)
  endif()
  list(TRANSFORM ARG_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  set(folders)
  foreach(source ${ARG_SOURCES})
    cmake_path(GET source PARENT_PATH folder)
    list(APPEND folders ${folder})
  endforeach()

  set(replay autosched-replay-${name})
  set(fuzz autosched-fuzz-${name})
  add_executable(${replay} ${harness})
  add_executable(${fuzz} EXCLUDE_FROM_ALL ${harness} ${ARG_SOURCES})
  foreach(target ${replay} ${fuzz})
    target_include_directories(${target} PRIVATE ${folders})
    target_link_libraries(${target} PRIVATE ${ARG_LINK})
    if(ARG_MLIR)
      add_dependencies(${target} autosched-headers)
    endif()
  endforeach()
  target_link_libraries(${replay} PRIVATE AutoschedReplayMain)
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(${fuzz} PRIVATE -O1 -gline-tables-only ${sanitizers})
  target_link_options(${fuzz} PRIVATE ${sanitizers})
  set_target_properties(${fuzz} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

autosched_library(AutoschedReplayMain Replay.cpp LINK AutoschedRuntime)
autosched_library(AutoschedEmulatorStatic LINK AutoschedEmulatorCore)

autosched_fuzzer(npy Npy.cpp
  SOURCES
  lib/Runtime/Tensors/ElementTypes.cpp
  lib/Runtime/Tensors/Npy.cpp
  lib/Runtime/Tensors/Tensor.cpp
  LINK AutoschedRuntime)

autosched_fuzzer(saved-model SavedModel.cpp
  SOURCES
  lib/Runtime/Plans/LaunchPlan.cpp
  lib/Runtime/Plans/PlanPrinter.cpp
  lib/Runtime/Plans/PlanSerialization.cpp
  lib/Runtime/Plans/PlanSizes.cpp
  lib/Runtime/Plans/SavedModel.cpp
  lib/Runtime/Plans/StoredForm.cpp
  lib/Runtime/Tensors/ElementTypes.cpp
  lib/Runtime/Tensors/Tensor.cpp
  LINK AutoschedRuntime)

autosched_fuzzer(code-object CodeObject.cpp
  SOURCES
  lib/Emulator/CodeObject.cpp
  lib/Emulator/Instructions/Decoder.cpp
  lib/Emulator/Memory.cpp
  lib/Emulator/Metadata.cpp
  lib/Emulator/Program.cpp
  lib/Runtime/Drivers/CodeObject.cpp
  LINK AutoschedEmulatorStatic AutoschedRuntime)

autosched_fuzzer(import Import.cpp
  SOURCES tools/autosched-db/JsonLines.cpp tools/autosched-db/Moments.cpp
  LINK AutoschedExchange)

autosched_fuzzer(worker-protocol WorkerProtocol.cpp
  SOURCES lib/Runtime/Processes/Frames.cpp
  LINK AutoschedRuntime)
