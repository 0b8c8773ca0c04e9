#include "store/state_file.hpp"

#include <sys/stat.h>

#include "core/output_file.hpp"
#include "host/machine.hpp"

namespace diag {
namespace {

Result<void> read_into(Baseline& baseline, const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return {};
    if (!S_ISREG(status.st_mode)) return Error{Cause::unsupported, "it is not a regular file"};
    const auto content = read_file(path, 16 * mebibyte);
    if (!content) return Error{Cause::unsupported, content.error().message};
    return content->empty() ? Result<void>() : baseline.read(*content, {.boot_id = boot_id()});
}

bool may_replace(const StateFile& file, const Result<void>& read) {
    return read || read.error().cause == Cause::inconsistent ||
           (file.is_ours && read.error().cause == Cause::bad_input);
}

}  // namespace

Baseline StateFile::load(const Log& log) const {
    Baseline baseline(origin);
    if (const Result<void> read = read_into(baseline, path); !read)
        log.notice(read.error().in(path).message +
                   (may_replace(*this, read) ? ", so a new one is started" : ", and was left untouched") +
                   "; errors since the last run are not known");
    return baseline;
}

HostMemory StateFile::memory() const {
    Baseline baseline(origin);
    return read_into(baseline, path) ? baseline.memory() : HostMemory();
}

void StateFile::store(const Baseline& loaded, Sample now, HostMemory fresh, milliseconds hold, const Log& log) const {
    const Result<void> stored = capture([&] {
        Baseline baseline(origin);
        if (path.empty() || !may_replace(*this, read_into(baseline, path))) return;
        make_parent_directories(path).or_throw();
        // Read again: a run for another port may have written meanwhile.
        const FileDescriptor lock = lock_beside(path, seconds(1)).or_throw();
        if (!may_replace(*this, read_into(baseline, path))) return;

        const auto is_taken = [&](const auto& port) { return baseline.time_of(port.id) != loaded.time_of(port.id); };
        std::erase_if(now.ports, is_taken);
        std::erase_if(fresh.errors, is_taken);
        baseline.remember(std::move(fresh), wall_now(), hold);

        ReplacementFile file(path,
                             is_ours ? ReplacementFile::Readers::others_too : ReplacementFile::Readers::as_before);
        file.write(baseline.text_with(now));
        file.commit().or_throw();
    });
    if (!stored) log.notice(stored.error().message + "; the next run cannot count from this one");
}

}  // namespace diag
