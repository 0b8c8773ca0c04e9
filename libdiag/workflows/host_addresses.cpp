#include "workflows/host_addresses.hpp"

#include <netdb.h>

#include "core/text.hpp"
#include "host/address_lookup.hpp"
#include "store/sightings.hpp"

namespace diag {
namespace {

// A plain number could be a host's name.
Guid guid_in(std::string_view word) {
    if (starts_with_any_case(word, "0x")) return parse_guid(word).value_or(Guid{});

    const auto gid = parse_gid(word);
    return gid && gid->is_link_local() ? gid->guid() : Guid{};
}

std::string name_of(const IpAddress& address) {
    const sockaddr_storage socket = socket_address(address, 0, "");
    std::array<char, NI_MAXHOST> name{};
    const int error = getnameinfo(reinterpret_cast<const sockaddr*>(&socket), sizeof socket, name.data(), name.size(),
                                  nullptr, 0, NI_NAMEREQD);
    return error == 0 ? name.data() : "";
}

Result<std::string> host_at(const HostAddress& address, const Topology& topology, const Hosts& hosts,
                            const HostNamer& namer) {
    if (const Host* host = address.guid ? hosts.find(address.guid, topology) : nullptr) return host->name;
    if (address.was_seen && !is_factory_name(address.name)) return namer.host_in(address.name);

    // The address of an adapter is often called gpu07-ib0.
    const std::string name = host_in_name(address.name);
    for (const std::string& form : {name, name.substr(0, name.rfind("-ib"))}) {
        if (const Host* host = hosts.find(form)) return host->name;
    }

    std::string why = address.name.empty() ? "" : ": no host of the fabric is called " + quote(address.name);
    if (address.guid) why = ": no named host of the fabric has the GUID " + to_string(address.guid);
    return Error{
        Cause::not_found,
        "it is not known which host has the address " + quote(address.word) + why,
        {"Give the host's name. Addresses are known best if they were learned earlier", Advice::learn_addresses}};
}

}  // namespace

bool is_address(std::string_view word) { return guid_in(word) || parse_gid(word); }

Result<std::vector<HostAddress>> look_up_hosts(const std::vector<std::string>& words, Sysfs& sysfs,
                                               const std::vector<std::string>& address_books) {
    std::vector<HostAddress> addresses;
    std::vector<std::string> of_ip;
    for (const std::string& word : words) {
        if (is_address(word)) guid_in(word) ? addresses.push_back({word, guid_in(word)}) : of_ip.push_back(word);
    }
    if (of_ip.empty()) return addresses;

    std::map<IpAddress, Sighting> seen;
    for (const std::string& path : address_books) {
        if (auto book = load_sightings(path)) seen.merge(*book);  // another user's may be closed to us
    }

    const auto found = look_up(of_ip, sysfs, {.time_limit = seconds(1)});
    if (!found) return found.error();
    for (const AddressFacts& facts : *found) {
        const auto last = seen.find(facts.address);
        const Guid guid = facts.gid && !facts.gateway ? facts.gid->guid() : Guid{};
        if (last != seen.end() && (!guid || guid == last->second.guid)) {
            addresses.push_back({facts.asked, last->second.guid, last->second.name, true});
        } else {
            addresses.push_back({facts.asked, guid, guid ? "" : name_of(facts.address)});
        }
    }
    return addresses;
}

Result<std::vector<std::string>> name_hosts(const std::vector<std::string>& words,
                                            const std::vector<HostAddress>& addresses, const Snapshot& snapshot) {
    if (addresses.empty()) return words;

    return capture([&] {
        const Topology& topology = snapshot.fabrics[0].topology;
        const Hosts hosts = Hosts::group(topology, snapshot.names, snapshot.host_pattern).or_throw();
        const HostNamer namer(snapshot.host_pattern);
        std::vector<std::string> names;
        std::set<std::string> listed;
        for (const std::string& word : words) {
            const auto address = std::ranges::find(addresses, word, &HostAddress::word);
            std::string name = address == addresses.end() ? word : host_at(*address, topology, hosts, namer).or_throw();
            if (listed.insert(name).second) names.push_back(std::move(name));
        }
        return names;
    });
}

void note_hidden_hosts(Snapshot& snapshot) {
    const auto note = [&](const Error& error) { snapshot.gaps.push_back({Problem::Part::discovery, error}); };

    for (const FabricSnapshot& fabric : snapshot.fabrics) {
        const auto gave_no_name = [&](NodeIndex node) { return !fabric.topology.nodes[node].description; };
        for (const std::string& name : fabric.job) {
            if (fabric.hosts.find(name) != nullptr) continue;

            if (fabric.hides_nodes())
                return note(
                    {Cause::no_access, "host " + name + " is not in the part of the fabric that this port can see"});
            if (std::ranges::any_of(fabric.hosts.unidentified, gave_no_name))
                return note(
                    {Cause::timeout, "host " + name + " was not found, but some adapters did not give their names"});
        }
    }
}

}  // namespace diag
