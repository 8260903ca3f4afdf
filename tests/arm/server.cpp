// Runs under qemu, and calls what it is told to. Its arguments are the descriptors of the shared file and of a socket.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "protocol.hpp"

using namespace lockstep::testing::arm;

int main(int /*count*/, char** arguments) {
  const int file = std::atoi(arguments[1]), socket = std::atoi(arguments[2]);
  void* const wanted = reinterpret_cast<void*>(shared_address);
  if (mmap(wanted, shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) != wanted) return 1;

  const greeting hello{reinterpret_cast<word>(&dlopen), reinterpret_cast<word>(&dlsym)};
  if (write(socket, &hello, sizeof hello) < 0) return 1;
  for (call next{}; read(socket, &next, sizeof next) == sizeof next;) {
    const word* const a = next.arguments;
    const word result = reinterpret_cast<word (*)(word, word, word, word, word, word, word, word)>(next.function)(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
    if (write(socket, &result, sizeof result) < 0) return 1;
  }
}
