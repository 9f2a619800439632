# libAutoschedCompiler.so exports Compiler.h alone.
add_library(AutoschedCompiler SHARED Compiler.cpp JobProcess.cpp)
target_link_libraries(AutoschedCompiler PRIVATE AutoschedRuntime)
target_link_options(AutoschedCompiler PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(AutoschedCompiler PRIVATE
                           AUTOSCHED_VERSION="${PROJECT_VERSION}")
set_target_properties(AutoschedCompiler PROPERTIES CXX_VISIBILITY_PRESET hidden)

autosched_library(AutoschedCAPIRegistration Registration.cpp MLIR
                  LINK AutoschedPipeline MLIRCAPIIR)
