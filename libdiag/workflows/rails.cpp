#include "workflows/rails.hpp"

#include <fmt/format.h>

#include "analysis/port_roles.hpp"
#include "core/text.hpp"
#include "host/device_files.hpp"
#include "host/job_settings.hpp"
#include "workflows/host_survey.hpp"

namespace diag {
namespace {

struct SurveyedPort {
    HostPort seen;
    std::optional<SourcedValue> gid_index;  // that a variable names for it
};

bool suits(const LocalPort& port, const RailChoice& choice) {
    return (port.technology == Technology::roce ||
            (choice.takes_infiniband && port.has_subnet() && !port.management)) &&
           choice.port.value_or(port.number) == port.number;
}

SurveyedPort surveyed(const HostSnapshot& host, const HostPort& port) {
    const auto index = std::ranges::find_if(
        host.gid_indexes, [&](const SourcedValue& each) { return port.roce && port.roce->is_used_by(each.library); });
    return {port, index == host.gid_indexes.end() ? std::nullopt : std::optional(*index)};
}

std::vector<SurveyedPort> usual_ports(Sysfs& sysfs, const RailChoice& choice, std::vector<Error>& errors) {
    sysfs.set_withheld(withheld_devices(sysfs));
    const HostSnapshot host = survey_host(sysfs, {}).or_throw();
    errors.insert(errors.end(), host.unreadable.begin(), host.unreadable.end());

    const std::vector<PortRole> roles = roles_of(host, std::nullopt, {});
    std::vector<SurveyedPort> rails;
    std::vector<SurveyedPort> active;
    for (std::size_t at = 0; at < roles.size(); ++at) {
        const HostPort& each = host.ports[at];
        if (!suits(each.port, choice)) continue;

        if (roles[at] == PortRole::rail) rails.push_back(surveyed(host, each));
        if (each.port.state >= PortState::active) active.push_back(surveyed(host, each));
    }

    // Beside InfiniBand rails, whoever probes means the RoCE ports.
    return rails.empty() ? active : rails;
}

std::vector<SurveyedPort> named_ports(Sysfs& sysfs, const RailChoice& choice) {
    std::vector<SurveyedPort> ports;
    for (const std::string& device : choice.devices) {
        if (std::ranges::any_of(ports, [&](const SurveyedPort& each) { return each.seen.port.device == device; }))
            continue;

        const HostSnapshot host = survey_host(sysfs, {device}).or_throw();
        if (host.ports.empty() && !host.unreadable.empty()) fail(host.unreadable[0]);

        const std::size_t before = ports.size();
        for (const HostPort& each : host.ports) {
            if (suits(each.port, choice) && !each.representor) ports.push_back(surveyed(host, each));
        }
        if (ports.size() == before && !choice.port)
            fail({Cause::unsupported,
                  quote(device) + (choice.takes_infiniband ? " has no InfiniBand or RoCE port" : " has no RoCE port"),
                  choice.takes_infiniband ? Hint()
                                          : Hint{"On InfiniBand, test the bandwidth instead", Advice::test_bandwidth}});
    }
    return ports;
}

// UCX's default counts only beside its own settings, and rdma_cm's not at all.
std::uint8_t class_of_jobs(const RocePort& roce) {
    for (const SourcedValue& tos : roce.classes) {
        if (!tos.is_default && tos.source != "NCCL_IB_FIFO_TC" && tos.source != "rdma_cm")
            return static_cast<std::uint8_t>(tos.value);
    }
    return 0;
}

void add_roce_settings(Rail& rail, const SurveyedPort& port, const RailChoice& choice, std::vector<Error>& errors) {
    const RocePort roce = port.seen.roce.value_or(RocePort{});
    rail.traffic_class = choice.traffic_class.value_or(class_of_jobs(roce));
    rail.neighbour = roce.neighbour;

    std::optional<unsigned> named = choice.gid_index;
    if (!named && port.gid_index) named = port.gid_index->value;
    const std::optional<unsigned> index = named ? named : roce.nccl_gid_index;

    rail.gids = port.seen.gids.value_or(std::vector<GidEntry>());
    std::erase_if(rail.gids, [](const GidEntry& entry) { return entry.roce_version != 2U; });
    std::ranges::stable_sort(rail.gids, {}, [&](const GidEntry& entry) {
        const bool is_the_jobs = entry.index == index && (named || !entry.gid.is_link_local());
        return std::tuple(!is_the_jobs, entry.gid.is_link_local(), !entry.gid.is_ipv4());
    });

    rail.has_named_gid = named && !rail.gids.empty() && rail.gids[0].index == named;
    if (named && !rail.has_named_gid && rail.is_active())
        errors.push_back(
            {Cause::not_found,
             fmt::format("{} has no RoCE v2 GID at index {}{}, so another one is tested", rail.port.label(), *named,
                         choice.gid_index ? "" : ", which " + port.gid_index->origin() + " names"),
             {"Correct the index", Advice::list_gids}});
}

std::uint16_t pkey_index_of(Sysfs& sysfs, const LocalPort& port, const RailChoice& choice, const JobSettings& job) {
    const auto key = choice.pkey ? choice.pkey : job.pkey();
    if (!key) return static_cast<std::uint16_t>(job.pkey_index());

    const auto index = find_pkey_index(sysfs, port, *key);
    if (!index && port.state >= PortState::active)
        fail({Cause::not_found, fmt::format("{} is not in partition 0x{:04x}", port.label(), *key),
              "Check the subnet manager's partitions"});
    return index.value_or(0);
}

}  // namespace

Result<Rails> find_rails(Sysfs& sysfs, const RailChoice& choice) {
    return capture([&] {
        Rails rails;
        const JobSettings job = JobSettings::read();

        for (const SurveyedPort& port :
             choice.devices.empty() ? usual_ports(sysfs, choice, rails.errors) : named_ports(sysfs, choice)) {
            Rail rail{.port = port.seen.port,
                      .number = static_cast<std::uint8_t>(rails.all.size()),
                      .service_level = choice.service_level.value_or(static_cast<std::uint8_t>(job.service_level()))};
            if (rail.is_roce()) {
                add_roce_settings(rail, port, choice, rails.errors);
            } else {
                rail.pkey_index = pkey_index_of(sysfs, rail.port, choice, job);
            }
            rails.all.push_back(std::move(rail));
        }

        if (rails.all.empty())
            fail({Cause::not_found,
                  choice.takes_infiniband ? "this host has no InfiniBand or RoCE port to use"
                                          : "this host has no RoCE port to use",
                  choice.takes_infiniband ? Hint{"Look at its ports", Advice::list_ports}
                                          : Hint{"On InfiniBand, test the bandwidth instead", Advice::test_bandwidth}});
        return rails;
    });
}

MeshEnd end_of(const Rail& rail, const std::string& host) {
    MeshEnd end{.host = host, .device = rail.port.device, .rail = rail.number};
    if (!rail.gids.empty()) end.address = ip_address_of(rail.gids[0].gid);
    if (!rail.is_roce()) end.guid = rail.port.guid();

    if (rail.neighbour && !rail.neighbour->name.empty()) {
        end.switch_name = rail.neighbour->name;
        end.switch_port = rail.neighbour->port;
    }
    return end;
}

bool is_this_host(const std::string& peer, const std::string& host, const std::vector<Rail>& rails) {
    if (const auto address = parse_gid(peer))
        return std::ranges::any_of(
            rails, [&](const Rail& rail) { return std::ranges::count(rail.gids, *address, &GidEntry::gid) != 0; });

    const auto first_part = [](std::string_view text) { return text.substr(0, text.find('.')); };
    return equals_any_case(peer, host) || equals_any_case(peer, first_part(host)) ||
           equals_any_case(first_part(peer), host);
}

}  // namespace diag
