#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <initializer_list>

#include "app/command_line.hpp"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then an error like a full disk.
  // A closed standard stream is filled, or the next file to be opened would take its place and get its text.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  return beamsim::run_program(argc, argv);
}
