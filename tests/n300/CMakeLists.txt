add_library(standin_n300 MODULE board.cpp simulator.cpp)
