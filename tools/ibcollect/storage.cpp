#include "ibcollect/storage.hpp"

#include <unistd.h>

#include "core/output_file.hpp"

namespace diag::cli {

// Without a history, a textfile's totals are kept beside it.
Storage::Storage(Files files)
    : files_(std::move(files)), path_(files_.history.value_or(files_.textfile ? *files_.textfile + ".state" : "")) {
    if (files_.textfile) textfile_lock_ = lock_beside(*files_.textfile).or_throw();

    const Result<void> opened = open();
    if (!opened && (!files_.history_is_optional || opened.error().cause == Cause::busy)) fail(opened.error());

    if (!path_.empty()) books_ = Books::load(books_path());
    is_behind_ = has_books_file_ = !books_.were_stored();
}

Result<void> Storage::open() {
    return capture([&] {
        if (files_.history) {
            Recorder::check(path_).or_throw();
            lock_ = FileDescriptor();  // first, since closing any descriptor of a file drops the lock on it
            lock_ = lock_beside(path_).or_throw();
        }

        using enum Recorder::Keep;
        Recorder::Keep keep = path_.empty() && !files_.samples_again ? nothing : accounts_only;
        if (files_.looks_back) keep = window;
        recorder_ = Recorder::open(path_, files_.history ? history : keep).or_throw();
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
    books_ = std::exchange(booked.books, {});
    return booked;
}

Result<void> Storage::save_books() {
    if (files_.textfile) {
        Result<void> saved = books_.save(books_path());
        if (!files_.samples_again) books_ = {};  // the metrics can use their memory
        return saved;
    }
    if (path_.empty()) return {};

    // A disk that is full has been reported, and these wait in memory too.
    if (is_behind_) has_books_file_ = books_.save(books_path()) || has_books_file_;
    if (!is_behind_ && std::exchange(has_books_file_, false)) unlink(books_path().c_str());
    return {};
}

// In the history, or else in the state file, or else in memory.
Recorder::Booked Storage::record_anywhere(const Sample& sample, milliseconds remember) {
    follow_if_moved();
    const Result<void> opened = recorder_ ? Result<void>() : open();
    const bool wants_books = files_.history_is_optional;
    auto booked =
        opened ? recorder_->record(sample, {is_behind_ ? &books_ : nullptr, remember, wants_books}) : opened.error();
    if (booked) return std::move(*booked);

    recorder_.reset();
    if (!files_.history_is_optional) fail(booked.error());

    for (const std::string& path :
         {files_.history && files_.textfile ? *files_.textfile + ".state" : "", std::string()}) {
        if (!spare_) {
            if (auto spare = Recorder::open(path, Recorder::Keep::accounts_only)) spare_ = std::move(*spare);
        }

        if (auto instead = spare_ ? spare_->record(sample, {&books_, remember, true}) : booked.error()) {
            instead->stored = booked.error();
            instead->books.note_unstored();
            return std::move(*instead);
        }
        spare_.reset();
    }
    fail(booked.error());
}

}  // namespace diag::cli
