#include <lockstep/device.hpp>

#include <cstdio>

int main() { std::puts(lockstep::default_device().id().c_str()); }
