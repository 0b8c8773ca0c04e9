// Where a collector keeps its samples, and how its totals go on when that fails.
#pragma once

#include "core/files.hpp"
#include "store/recorder.hpp"

namespace diag::cli {

class Storage {
public:
    struct Files {
        std::optional<std::string> history, textfile;
        bool others_wait = false;  // for the metrics, so that a broken history must not stop the run
        bool samples_again = false;
    };
    // Throws ThrownError if another run holds one of them.
    explicit Storage(Files files);

    // `published` gives the totals that others have seen, and is called only if they may be ahead of those stored.
    Recorder::Booked record(const Sample& sample, milliseconds remember,
                            const std::function<Recorder::Floor()>& published);
    // Only while the last sample was stored.
    Recorder& recorder() { return *recorder_; }
    [[nodiscard]] bool is_open() const { return recorder_.has_value(); }
    [[nodiscard]] const std::string& path() const { return path_; }

    bool is_behind = false;      // the totals that were published
    std::optional<Error> moved;  // for the caller to report

private:
    Result<void> open();
    void follow_if_moved();

    Files files_;
    std::string path_;
    FileDescriptor lock_, textfile_lock_;
    std::optional<Recorder> recorder_, spare_;
};

}  // namespace diag::cli
