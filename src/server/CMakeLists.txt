ttmem_library(server
  USES ttmem_host ttmem_legacy Boost::boost OpenSSL::SSL spdlog::spdlog tomlplusplus::tomlplusplus)
# Asio 1.74 does not know that clang's C++20 has no std::result_of.
set_source_files_properties(event_loop.cpp http/http_server.cpp legacy/listener.cpp
  PROPERTIES COMPILE_DEFINITIONS BOOST_ASIO_HAS_STD_INVOKE_RESULT)
