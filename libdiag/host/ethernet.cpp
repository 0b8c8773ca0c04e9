#include "host/ethernet.hpp"

#include <fmt/format.h>

#include "core/json.hpp"
#include "core/text.hpp"
#include "host/device_reader.hpp"
#include "host/ethernet_queries.hpp"
#include "host/lldp.hpp"

namespace diag {
namespace {

// From "NETDEV/FILE".
std::optional<std::string> fetch_netdev_answer(Directory::Kind /*kind*/, const std::string& path) {
    const std::string netdev = path.substr(0, path.find('/'));
    if (path.find("/module-") != std::string::npos)
        return query_module(netdev, parse_decimal(path.substr(path.rfind('-') + 1)));
    if (path.ends_with("/statistics")) return query_statistics(netdev);
    if (path.ends_with("/settings.json")) return to_json(pack(query_settings(netdev)));
    if (path.ends_with("/health.json")) return to_json(pack(EthernetSettings{.health = query_health(netdev)}));
    if (path.ends_with("/ip.json")) return to_json(pack(query_ip(netdev)));
    const auto neighbour = path.ends_with("/neighbour.json") ? ask_lldpd(netdev) : std::nullopt;
    return neighbour ? std::optional(to_json(pack(*neighbour))) : std::nullopt;
}

template <class T>
std::optional<T> unpacked(const std::optional<std::string>& text) {
    T value{};
    const bool is_read = text && capture([&] { unpack(parse_json(normalize_text(*text)).or_throw(), value); });
    return is_read ? std::optional(value) : std::nullopt;
}

void add_lowest(const Directory& net, const std::string& netdev, unsigned depth, std::vector<std::string>& found) {
    const std::size_t before = found.size();
    for (const std::string& name : (net / netdev).names()) {
        if (name.starts_with("lower_") && depth < 4) add_lowest(net, name.substr(6), depth + 1, found);
    }
    if (found.size() == before) found.push_back(netdev);
}

}  // namespace

EthernetSettings EthernetDevice::settings() const {
    return unpacked<EthernetSettings>(answers_.text("settings.json")).value_or(EthernetSettings{});
}

std::vector<HealthReporter> EthernetDevice::health() const {
    return unpacked<EthernetSettings>(answers_.text("health.json")).value_or(EthernetSettings{}).health;
}

IpSettings EthernetDevice::ip() const { return unpacked<IpSettings>(answers_.text("ip.json")).value_or(IpSettings{}); }

Statistics EthernetDevice::statistics() const { return parse_statistics(answers_.text("statistics").value_or("")); }

std::optional<LldpNeighbour> EthernetDevice::neighbour() const {
    return unpacked<LldpNeighbour>(answers_.text("neighbour.json"));
}

std::vector<std::uint8_t> EthernetDevice::module_memory(std::optional<unsigned> page) const {
    return from_hex(answers_.text("module-" + (page ? std::to_string(*page) : "lower")).value_or(""))
        .value_or(std::vector<std::uint8_t>());
}

std::vector<Result<EthernetDevice>> EthernetDevice::record(const Sysfs& sysfs, const std::vector<std::string>& netdevs,
                                                           const std::function<void(const EthernetDevice&)>& reader,
                                                           const std::string& lock) {
    std::vector<Result<EthernetDevice>> records;
    const SysfsOptions& options = sysfs.options();
    if (options.root != "/sys" || netdevs.empty()) {
        for (const std::string& netdev : netdevs)
            records.emplace_back(EthernetDevice({Directory::fetch_directly, options.root + "/ethernet/" + netdev}));
        return records;
    }

    silence_lldpd_library();
    std::vector<DeviceRead> reads;
    for (const std::string& netdev : netdevs)
        reads.push_back({netdev, lock.empty() ? netdev : fmt::format("{}/{}", netdev, lock),
                         [&](const Directory& answers) { reader(EthernetDevice(answers)); }, fetch_netdev_answer});

    for (Result<Directory>& answers : read_on_threads(reads, {options.time_limit, options.deadline})) {
        const Error silent{Cause::timeout, netdevs[records.size()] + ": its driver does not answer", "Look at dmesg"};
        records.push_back(answers ? Result<EthernetDevice>(EthernetDevice(std::move(*answers))) : silent);
    }
    return records;
}

std::vector<std::string> lowest_devices(const Directory& net, const std::string& netdev) {
    std::vector<std::string> found;
    add_lowest(net, netdev, 0, found);
    return found;
}

Statistics parse_statistics(std::string_view text) {
    Statistics all;
    const std::string plain = normalize_text(text);
    for (const std::string_view line : split(plain, '\n')) {
        const std::size_t colon = line.rfind(':');
        const auto value = parse_decimal(trim(line.substr(colon + 1)));
        if (value && colon != std::string_view::npos) all.emplace_back(lower_case(trim(line.substr(0, colon))), *value);
    }
    return all;
}

}  // namespace diag
