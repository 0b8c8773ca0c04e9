#include "ibcollect/storage.hpp"

#include "core/output_file.hpp"

namespace diag::cli {

// Without a history, a textfile's totals are kept beside it.
Storage::Storage(Files files)
    : files_(std::move(files)), path_(files_.history.value_or(files_.textfile ? *files_.textfile + ".state" : "")) {
    if (files_.textfile) {
        textfile_lock_ = lock_beside(*files_.textfile).or_throw();
        last_totals_ = SavedTotals::load(totals_path());
        is_behind_ = !last_totals_.were_stored();
    }

    const Result<void> opened = open();
    if (!opened && (!files_.history_is_optional || opened.error().cause == Cause::busy)) fail(opened.error());
}

Result<void> Storage::open() {
    return capture([&] {
        if (files_.history) {
            Recorder::check(path_).or_throw();
            lock_ = FileDescriptor();  // first, since closing any descriptor of a file drops the lock on it
            lock_ = lock_beside(path_).or_throw();
        }
        const auto unless_history =
            path_.empty() && !files_.samples_again ? Recorder::Keep::nothing : Recorder::Keep::accounts_only;
        recorder_ = Recorder::open(path_, files_.history ? Recorder::Keep::history : unless_history).or_throw();
    });
}

void Storage::follow_if_moved() {
    if (!recorder_ || path_.empty() || !recorder_->has_moved()) return;
    const Result<void> settled = recorder_->settle();
    moved = Error{Cause::inconsistent,
                  path_ + " was moved or removed, so the samples go on in a new file there" +
                      (settled ? "" : "; the old one lacks its last samples: " + settled.error().message)};
    recorder_.reset();
    is_behind_ = true;
}

Recorder::Booked Storage::record(const Sample& sample, milliseconds remember) {
    Recorder::Booked booked = record_anywhere(sample, remember);
    is_behind_ = !booked.stored;
    if (files_.history_is_optional) last_totals_ = SavedTotals(sample, booked);
    return booked;
}

// In the history, or else in the state file, or else in memory.
Recorder::Booked Storage::record_anywhere(const Sample& sample, milliseconds remember) {
    follow_if_moved();
    const Result<void> opened = recorder_ ? Result<void>() : open();
    auto booked =
        opened ? recorder_->record(sample, is_behind_ ? last_totals_.as_floor() : nullptr, remember) : opened.error();
    if (booked) return std::move(*booked);

    recorder_.reset();
    if (!files_.history_is_optional) fail(booked.error());
    for (const std::string& path :
         {files_.history && files_.textfile ? *files_.textfile + ".state" : "", std::string()}) {
        if (!spare_) {
            if (auto spare = Recorder::open(path, Recorder::Keep::accounts_only)) spare_ = std::move(*spare);
        }
        auto instead = spare_ ? spare_->record(sample, last_totals_.as_floor(), remember) : booked.error();
        if (instead) return {std::move(instead->totals), booked.error(), std::move(instead->vanished)};
        spare_.reset();
    }
    fail(booked.error());
}

}  // namespace diag::cli
