add_library(standin_kmd MODULE kmd.c)
set_target_properties(standin_kmd PROPERTIES C_VISIBILITY_PRESET default)
