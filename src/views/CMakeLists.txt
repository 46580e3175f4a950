ttmem_library(views USES ttmem_model $<TARGET_NAME_IF_EXISTS:ttmem_analysis> $<TARGET_NAME_IF_EXISTS:ttmem_web>
                         nlohmann_json::nlohmann_json PkgConfig::Ncurses
              TEST_USES ttmem_codec)
