configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# A folder of tests that needs helper programs declares them itself.
file(GLOB helper_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${helper_lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
