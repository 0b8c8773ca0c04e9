// Where a collector keeps its samples, and how its totals go on when that fails.
#pragma once

#include "core/files.hpp"
#include "store/recorder.hpp"

namespace diag::cli {

class Storage {
public:
    struct Files {
        std::optional<std::string> history, textfile;
        bool history_is_optional = false;  // for the metrics, so that a broken history must not stop the run
        bool samples_again = false;
        bool looks_back = false;  // it needs the last day's events, even without a history
    };
    // Throws ThrownError if another run holds one of them.
    explicit Storage(Files files);

    // The totals go on from the last ones, whatever has become of the history. What it misses, it gets later.
    Recorder::Booked record(const Sample& sample, milliseconds remember);
    // Keeps the accounts for the next run: beside the textfile, or beside a history that is behind them.
    [[nodiscard]] Result<void> save_books();

    // Only while the last sample was stored.
    Recorder& recorder() { return *recorder_; }
    [[nodiscard]] bool is_open() const { return recorder_.has_value(); }
    [[nodiscard]] bool has_history() const { return files_.history.has_value(); }
    // Empty if there is no place for such a file.
    [[nodiscard]] std::string path_beside(const std::string& ending) const {
        return is_open() && !path_.empty() ? path_ + ending : "";
    }

    std::optional<Error> moved;  // for the caller to report

private:
    Result<void> open();
    void follow_if_moved();
    Recorder::Booked record_anywhere(const Sample& sample, milliseconds remember);
    [[nodiscard]] std::string books_path() const { return files_.textfile.value_or(path_) + ".totals"; }

    Files files_;
    std::string path_;
    FileDescriptor lock_, textfile_lock_;
    std::optional<Recorder> recorder_, spare_;
    Books books_;
    bool is_behind_ = false;  // what is stored may be less than `books_`
    bool has_books_file_ = false;
};

}  // namespace diag::cli
