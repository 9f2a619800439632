# A toolchain file for pip: the compiler that the project is tested with, if it
# is installed and CXX names no other.
find_program(AUTOSCHED_CLANG clang-22)
find_program(AUTOSCHED_CLANGXX clang++-22)
if(AUTOSCHED_CLANG AND AUTOSCHED_CLANGXX AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER ${AUTOSCHED_CLANG})
  set(CMAKE_CXX_COMPILER ${AUTOSCHED_CLANGXX})
endif()
