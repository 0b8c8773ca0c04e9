// A process cannot end while one of its threads sleeps in a stuck driver. A caller that waits for the exit status would
// get none, so the work is done in a child, and the parent ends in its place.
#pragma once

#include "core/files.hpp"

namespace diag::cli {

class ExitRelay {
public:
    // Returns only in the child. The parent exits with `status_of_a_crash` if the child gives none.
    void start(int status_of_a_crash);
    // For `main` to return.
    [[nodiscard]] int finish(int status) const;

private:
    FileDescriptor to_parent_;
};

}  // namespace diag::cli
