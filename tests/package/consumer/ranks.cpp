#include <lockstep/mpi.hpp>

#include <cstdio>

int main() { std::printf("one of %d\n", lockstep::mpi::communicator{}.size()); }
