#include "store/state_file.hpp"

#include <sys/stat.h>

#include "core/output_file.hpp"
#include "formats/baseline.hpp"

namespace diag {
namespace {

Result<void> read_into(Baseline& baseline, const std::string& path, const Sample& now) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return {};
    if (!S_ISREG(status.st_mode)) return Error{Cause::unsupported, "it is not a regular file"};
    const auto content = read_file(path, 16 * mebibyte);
    if (!content) return Error{Cause::unsupported, content.error().message};
    return content->empty() ? Result<void>() : baseline.read(*content, now);
}

bool may_replace(const StateFile& file, const Result<void>& read) {
    return read || read.error().cause == Cause::inconsistent ||
           (file.is_ours && read.error().cause == Cause::bad_input);
}

}  // namespace

StateFile::Content StateFile::load(const Sample& now, const Log& log) const {
    Baseline baseline(origin);
    if (const Result<void> read = read_into(baseline, path, now); !read)
        log.notice(read.error().in(path).message +
                   (may_replace(*this, read) ? ", so a new one is started" : ", and was left untouched") +
                   "; errors since the last run are not known");
    return {baseline.before(now), baseline.raised()};
}

RaisedFindings StateFile::raised() const {
    Baseline baseline(origin);
    return read_into(baseline, path, {}) ? baseline.raised() : RaisedFindings();
}

void StateFile::store(const Sample& now, const RaisedFindings& fresh, milliseconds hold, const Log& log) const {
    const Result<void> stored = capture([&] {
        Baseline baseline(origin);
        if (path.empty() || !may_replace(*this, read_into(baseline, path, now))) return;
        make_parent_directories(path).or_throw();
        // Read again: a run for another port may have written meanwhile.
        const FileDescriptor lock = lock_beside(path, seconds(1)).or_throw();
        if (!may_replace(*this, read_into(baseline, path, now))) return;

        baseline.raise(fresh, wall_now(), hold);
        ReplacementFile file(path,
                             is_ours ? ReplacementFile::Readers::others_too : ReplacementFile::Readers::as_before);
        file.write(baseline.text_with(now));
        file.commit().or_throw();
    });
    if (!stored) log.notice(stored.error().message + "; the next run cannot count from this one");
}

}  // namespace diag
