#include "core/output_file.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support.hpp"

namespace diag::test {
namespace {

bool is_free_for_another_process(const std::string& path) {
    const pid_t child = fork();
    if (child == 0) _exit(lock_beside(path) ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
}

}  // namespace

TEST_CASE("a lock ends with its holder, whatever children are left") {
    const Tree tree;
    const std::string path = tree.root() + "/history.db";
    FileDescriptor lock = must(lock_beside(path));
    const pid_t straggler = fork();
    if (straggler == 0) _exit(pause());
    REQUIRE(straggler > 0);
    CHECK_FALSE(is_free_for_another_process(path));
    lock = FileDescriptor();
    CHECK(is_free_for_another_process(path));
    kill(straggler, SIGKILL);
    waitpid(straggler, nullptr, 0);
}

}  // namespace diag::test
