# This is loaded into clang-tidy, so it takes the headers installed with that,
# whichever LLVM the project is built against.
find_program(AUTOSCHED_CLANG_TIDY clang-tidy-22)
if(NOT AUTOSCHED_CLANG_TIDY)
  return()
endif()
file(REAL_PATH ${AUTOSCHED_CLANG_TIDY} program)
cmake_path(SET headers NORMALIZE ${program}/../../include)
if(NOT EXISTS ${headers}/clang/AST/ASTContext.h)
  return()
endif()

add_library(AutoschedTidyPlugin MODULE OwnCodeOnly.cpp)
set_target_properties(AutoschedTidyPlugin PROPERTIES PREFIX "")
target_include_directories(AutoschedTidyPlugin SYSTEM PRIVATE ${headers})
target_compile_options(AutoschedTidyPlugin PRIVATE -fno-rtti -fno-exceptions)
