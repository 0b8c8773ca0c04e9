#include "host/gid_table.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/text.hpp"

namespace diag {
namespace {

// An empty slot is all zeros, or on InfiniBand the subnet prefix with GUID 0.
std::optional<Gid> gid_in_slot(const Directory& files, std::string_view slot, Technology technology) {
    const auto gid = parse_gid((files / "gids").text(slot).value_or(""));
    if (!gid || gid->is_zero()) return std::nullopt;
    if (!gid->guid() && (technology != Technology::roce || gid->is_link_local())) return std::nullopt;
    return gid;
}

int shared_prefix_bits(const Gid& left, const Gid& right) {
    const int high = std::countl_zero(left.prefix() ^ right.prefix());
    return high < 64 ? high : 64 + std::countl_zero(left.guid().value ^ right.guid().value);
}

}  // namespace

std::vector<GidEntry> gid_table_in(const Directory& files, Technology technology) {
    std::vector<GidEntry> table;
    for (const std::string& slot : (files / "gids").names()) {
        const auto index = parse_decimal(slot);
        const auto gid = gid_in_slot(files, slot, technology);
        if (!index || *index > UINT16_MAX || !gid) continue;
        GidEntry entry{.index = static_cast<std::uint16_t>(*index), .gid = *gid};
        entry.netdev = (files / "gid_attrs/ndevs").text(slot);
        if (technology == Technology::roce) {
            const std::string type = (files / "gid_attrs/types").text(slot).value_or("");
            if (type.ends_with("v1")) entry.roce_version = 1;
            if (type.ends_with("v2")) entry.roce_version = 2;
        }
        table.push_back(std::move(entry));
    }
    return table;
}

Result<std::vector<GidEntry>> read_gid_table(Sysfs& sysfs, const LocalPort& port) {
    return sysfs.read_device(port.device, [&](const Directory& files) {
        return gid_table_in(files / fmt::format("ports/{}", port.number), port.technology);
    });
}

std::optional<Gid> default_gid_in(const Directory& files, Technology technology) {
    if (const auto gid = gid_in_slot(files, "0", technology)) return gid;
    for (const std::string& slot : (files / "gids").names()) {
        if (const auto gid = gid_in_slot(files, slot, technology)) return gid;
    }
    return std::nullopt;
}

std::optional<GidEntry> choose_source_gid(const std::vector<GidEntry>& table, const Gid& peer) {
    const auto rank = [&](const GidEntry& entry) {
        return std::pair(shared_prefix_bits(entry.gid, peer), entry.roce_version.value_or(0));
    };
    std::optional<GidEntry> best;
    for (const GidEntry& entry : table) {
        if (entry.gid.is_ipv4() != peer.is_ipv4() || entry.gid.is_link_local() != peer.is_link_local()) continue;
        if (!best || rank(entry) > rank(*best)) best = entry;
    }
    return best;
}

}  // namespace diag
