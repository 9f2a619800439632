add_subdirectory(autosched-opt)
add_subdirectory(autosched-run)
add_subdirectory(autosched-worker)
add_subdirectory(autosched-compiler)
