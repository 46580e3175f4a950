ttmem_library(codec USES ttmem_model nlohmann_json::nlohmann_json OpenSSL::Crypto)
