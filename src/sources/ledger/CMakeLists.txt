ttmem_library(ledger_source USES ttmem_model ttmem_ledger ttmem_identity PkgConfig::Dw
              TEST_USES ttmem_ledger_writer)
