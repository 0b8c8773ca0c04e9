#include "ibdoctor/exit_relay.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "host/device_reader.hpp"

namespace diag::cli {

void ExitRelay::start(int status_of_a_crash) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) fail(system_error("pipe", errno));
    const FileDescriptor from_child(ends[0]);
    to_parent_ = FileDescriptor(ends[1]);

    static_cast<void>(signal(SIGCHLD, SIG_DFL));  // a caller that ignores it would cost us the child's status
    const pid_t child = fork();
    if (child < 0) fail(system_error("fork", errno));
    if (child == 0) return;

    to_parent_ = FileDescriptor();
    if (unsigned char told = 0; read(from_child.get(), &told, 1) == 1) _exit(told);

    int status = 0;
    _exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : status_of_a_crash);
}

// Otherwise the parent waits for the child, since the first process of a container often leaves orphans unburied.
int ExitRelay::finish(int status) const {
    if (to_parent_ && has_stuck_reader())
        static_cast<void>(write_all(to_parent_.get(), std::string(1, static_cast<char>(status)), "the exit status"));
    return status;
}

}  // namespace diag::cli
