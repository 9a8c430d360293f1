add_library(test_support STATIC support.c)
halo_configure_target(test_support)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC halo::halo cmocka)
