add_library(faulty-gpu MODULE Inputs/FaultyGpu.cpp)
set_target_properties(faulty-gpu PROPERTIES
  PREFIX "" OUTPUT_NAME libamdhip64.so.7 SUFFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/faulty-gpu)
target_link_libraries(faulty-gpu PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(faulty-gpu AutoschedEmulator)

add_library(full-disk MODULE Inputs/FullDisk.cpp)
target_link_libraries(full-disk PRIVATE ${CMAKE_DL_LIBS})

add_library(network-disk MODULE Inputs/NetworkDisk.cpp)
target_link_libraries(network-disk PRIVATE ${CMAKE_DL_LIBS})

autosched_tool(autosched-instant-compiler Inputs/InstantCompiler.cpp MLIR
               LINK AutoschedMeasure)
