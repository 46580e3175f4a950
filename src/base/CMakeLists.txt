# The tracker needs this one file, and must not bring fmt into a job.
add_library(ttmem_command_line STATIC command_line.cpp)
target_include_directories(ttmem_command_line PUBLIC ${PROJECT_SOURCE_DIR}/src)

ttmem_library(base EXCLUDE "^command_line\\.cpp$" USES ttmem_command_line fmt::fmt Threads::Threads)
