#include "host/kernel_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/files.hpp"
#include "core/lines.hpp"
#include "core/text.hpp"
#include "formats/logs/line_parser.hpp"
#include "host/machine.hpp"

namespace diag {
namespace {

constexpr std::string_view driver_prefix = "mlx5_core ";

// Reading takes nothing away from other readers. Each read gives one record.
Result<std::string> read_kernel_records(const std::string& path) {
    constexpr std::size_t most_bytes = 64 * mebibyte;

    const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
    if (!file) return file.error();

    std::string records;
    std::string piece(8192, '\0');
    while (records.size() < most_bytes) {
        const ssize_t size = read(file->get(), piece.data(), piece.size());
        if (size < 0 && (errno == EPIPE || errno == EINTR)) continue;  // the ring has overtaken us
        if (size < 0 && errno != EAGAIN) return system_error(path, errno);
        if (size <= 0) break;

        records.append(piece, 0, static_cast<std::size_t>(size));
    }
    return records;
}

}  // namespace

std::vector<KernelEvent> parse_kernel_log(std::string_view records, WallTime boot) {
    constexpr std::chrono::minutes booting{3};
    constexpr std::uint64_t most_microseconds = std::uint64_t{1} << 52;

    std::vector<KernelEvent> events;
    std::optional<logs::LineParser> parser;

    // PRIORITY,NUMBER,MICROSECONDS,FLAGS;TEXT. What programs write has a priority from 8 on.
    for (const std::string_view record : Lines(records)) {
        const std::size_t semicolon = record.find(';');
        const std::string_view text = record.substr(semicolon + 1);
        if (semicolon == std::string_view::npos || !text.starts_with(driver_prefix)) continue;

        const auto fields = split(record.substr(0, semicolon), ',');
        const auto microseconds = fields.size() > 2 ? parse_decimal(fields[2]) : std::nullopt;
        if (!microseconds || *microseconds > most_microseconds || parse_decimal(fields[0]).value_or(8) >= 8) continue;

        if (!parser) parser.emplace(boot);
        const auto line = parser->parse(text, text.substr(0, driver_prefix.size()));
        const milliseconds uptime(*microseconds / 1000);
        const Symptom symptom = line ? line->event.symptom : Symptom::none;

        // The counters tell of links that go down, and at the boot each empty cage says that it is.
        if (symptom == Symptom::none || symptom == Symptom::port_down ||
            (symptom == Symptom::module_unplugged && uptime < booting))
            continue;

        auto known = std::ranges::find_if(events, [&](const KernelEvent& each) {
            return each.symptom == symptom && each.address == line->event.own.pci;
        });
        if (known == events.end()) known = events.insert(known, {symptom, line->event.own.pci, boot + uptime});
        known->last = boot + uptime;
        ++known->count;
    }
    return events;
}

void add_kernel_events(HostSnapshot& host, const Sysfs& sysfs) {
    const bool is_this_machine = sysfs.options().root == "/sys";
    if (is_this_machine && access("/sys/module/mlx5_core", F_OK) != 0) return;

    const auto records = read_kernel_records(is_this_machine ? "/dev/kmsg" : sysfs.options().root + "/kmsg");
    if (records) host.kernel_events = parse_kernel_log(*records, wall_now() - since_boot());
    host.is_kernel_log_closed = !records && (is_this_machine || records.error().cause != Cause::not_found);
}

}  // namespace diag
