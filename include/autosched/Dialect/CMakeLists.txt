add_subdirectory(IR)
add_subdirectory(NN)
add_subdirectory(TransformOps)
