# In a folder of its own, which a test puts on LD_LIBRARY_PATH.
add_library(standin_nvml SHARED nvml.c)
set_target_properties(standin_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 C_VISIBILITY_PRESET default
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/standin_nvml)
