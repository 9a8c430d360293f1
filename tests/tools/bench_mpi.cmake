include("${CMAKE_CURRENT_LIST_DIR}/expect.cmake")

# One process on its own needs no launcher, daemon or network.
set(ENV{OMPI_MCA_ess_singleton_isolated} 1)
set(ENV{OMPI_MCA_pml} ob1)
set(ENV{OMPI_MCA_btl} self)
# MPI libraries keep memory until the process ends.
set(ENV{LSAN_OPTIONS} detect_leaks=0)
run(0 ${checked} "${BENCH}" ${quick} --json --mpi --size 12 --methods libhalo --parts 1,2
  --exchange-every 1,2)
find_rows(4)
find_rows(4 transport bridge)
