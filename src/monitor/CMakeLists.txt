ttmem_library(monitor USES ttmem_analysis ttmem_ledger_source EXCLUDE "^live\\.cpp$")
foreach(source driver counters umd nvml)
  target_link_libraries(ttmem_monitor PUBLIC $<TARGET_NAME_IF_EXISTS:ttmem_${source}>)
endforeach()

# Apart, so that the Monitor itself knows nothing of the daemon.
add_library(ttmem_monitor_live STATIC live.cpp)
target_link_libraries(ttmem_monitor_live PUBLIC ttmem_monitor ttmem_client)
