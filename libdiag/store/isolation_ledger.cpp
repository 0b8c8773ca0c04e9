#include "store/isolation_ledger.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/archive.hpp"
#include "core/json.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::string_view ledger_format = "fabric-diags isolated links 1";

}  // namespace

std::string to_ledger_file(const Isolations& entries) {
    return to_json(Record{{"format", ledger_format}, {"entries", pack(entries)}});
}

Result<Isolations> parse_ledger(std::string_view content, std::string_view file) {
    Isolations entries;
    const std::string text = normalize_text(content);
    if (trim(text).empty()) return entries;

    const Result<void> read = capture([&] {
        const Value document = parse_json(text).or_throw();
        std::string format;
        unpack_field(document, "format", format);
        if (format != ledger_format)
            fail({Cause::bad_input, "it is no ledger of isolated links that this version knows"});

        unpack_field(document, "entries", entries);
        for (const Isolation& each : entries) {
            if (each.links.empty()) fail({Cause::bad_input, each.id() + " names no port"});
        }
    });
    if (!read) return read.error().in(file);
    return entries;
}

Result<Isolations> load_ledger(const std::string& path) {
    const auto content = read_file(path, max_ledger_size);
    if (!content && content.error().cause != Cause::not_found) return content.error();
    return parse_ledger(content ? *content : "", path);
}

Isolations open_entries(Isolations entries) {
    std::erase_if(entries, [](const Isolation& each) { return !each.is_open(); });
    return entries;
}

Result<LockedLedger> LockedLedger::open(const std::string& path, milliseconds time_limit) {
    return capture([&] {
        make_parent_directories(path).or_throw();
        FileDescriptor lock = lock_beside(path, time_limit).or_throw();
        return LockedLedger(path, std::move(lock), load_ledger(path).or_throw());
    });
}

Result<void> LockedLedger::save() const {
    ReplacementFile file(path_, ReplacementFile::Readers::others_too);
    file.write(to_ledger_file(entries));
    if (auto written = file.commit(); !written) return written;

    // A Set outlasts a power cut on this host, so the new file's name must too.
    const std::string real = real_path(path_);
    const auto folder = open_file(real.substr(0, real.rfind('/') + 1), O_RDONLY | O_DIRECTORY);
    if (folder) fsync(folder->get());
    return {};
}

}  // namespace diag
