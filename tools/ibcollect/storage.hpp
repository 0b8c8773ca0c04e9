// Where a collector keeps its samples, and how its totals go on when that fails.
#pragma once

#include "core/files.hpp"
#include "store/recorder.hpp"
#include "store/saved_totals.hpp"

namespace diag::cli {

class Storage {
public:
    struct Files {
        std::optional<std::string> history, textfile;
        bool history_is_optional = false;  // for the metrics, so that a broken history must not stop the run
        bool samples_again = false;
    };
    // Throws ThrownError if another run holds one of them.
    explicit Storage(Files files);

    // Where there are metrics, no total is below the last one, whatever has become of the history.
    Recorder::Booked record(const Sample& sample, milliseconds remember);
    // Keeps the last totals beside the textfile, for the next run.
    [[nodiscard]] Result<void> save_totals() const { return last_totals_.save(totals_path()); }

    // Only while the last sample was stored.
    Recorder& recorder() { return *recorder_; }
    [[nodiscard]] bool is_open() const { return recorder_.has_value(); }
    [[nodiscard]] const std::string& path() const { return path_; }

    std::optional<Error> moved;  // for the caller to report

private:
    Result<void> open();
    void follow_if_moved();
    Recorder::Booked record_anywhere(const Sample& sample, milliseconds remember);
    [[nodiscard]] std::string totals_path() const { return *files_.textfile + ".totals"; }

    Files files_;
    std::string path_;
    FileDescriptor lock_, textfile_lock_;
    std::optional<Recorder> recorder_, spare_;
    SavedTotals last_totals_;
    bool is_behind_ = false;  // what is stored may be less than `last_totals_`
};

}  // namespace diag::cli
