ttmem_library(views USES ttmem_model ttmem_analysis ttmem_web
                         nlohmann_json::nlohmann_json PkgConfig::Ncurses
              TEST_USES ttmem_codec)
