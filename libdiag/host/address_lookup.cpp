#include "host/address_lookup.hpp"

#include <netdb.h>

#include <map>

#include "core/files.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

using State = Neighbour::State;

std::vector<IpAddress> in_hosts_file(const std::string& name) {
    std::vector<IpAddress> found;
    const auto content = read_file("/etc/hosts", 64 * mebibyte);
    if (!content) return found;
    for (const std::string_view line : split(*content, '\n')) {
        const auto words = words_in(line.substr(0, line.find('#')));
        if (std::ranges::none_of(words, [&](std::string_view word) { return equals_any_case(word, name); })) continue;
        if (const auto address = parse_gid(words[0])) found.push_back(*address);
    }
    return found;
}

std::vector<IpAddress> from_resolver(const std::string& name) {
    addrinfo* list = nullptr;
    std::vector<IpAddress> found;
    if (getaddrinfo(name.c_str(), nullptr, nullptr, &list) != 0) return found;
    for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
        if (const auto address = address_in(entry->ai_addr)) found.push_back(*address);
    }
    freeaddrinfo(list);
    return found;
}

void take_entry(AddressFacts& facts, const Neighbour& entry) {
    facts.neighbour = entry.state;
    if (facts.netdev.empty()) facts.netdev = entry.netdev;
    if (facts.gateway) return;
    const bool failed = entry.state == State::failed || entry.state == State::incomplete;
    facts.answer = entry.state == State::reachable ? AddressFacts::Answer::resolved : AddressFacts::Answer::untested;
    if (failed) facts.answer = AddressFacts::Answer::silent;
    if (!failed && gid_in(entry.link_address)) facts.gid = gid_in(entry.link_address);
}

class Lookup {
public:
    explicit Lookup(const LookupOptions& options) : options_(options) { refresh(); }

    void refresh() {
        table_.clear();
        for (const Neighbour& entry : options_.saved ? *options_.saved : read_neighbours().or_throw())
            table_.emplace(entry.address, entry);
    }

    // Of a name's addresses, one on IPoIB is best.
    [[nodiscard]] AddressFacts about(const std::string& asked) const {
        const auto percent = asked.find('%');
        const std::string netdev = percent == std::string::npos ? "" : asked.substr(percent + 1);
        if (const auto address = parse_gid(asked.substr(0, percent))) return about(asked, *address, netdev);
        std::vector<AddressFacts> all;
        for (const IpAddress& address : options_.saved ? in_hosts_file(asked) : from_resolver(asked))
            all.push_back(about(asked, address, ""));
        if (all.empty())
            return {asked,
                    Error{Cause::not_found,
                          options_.saved ? "the name is not in /etc/hosts, and DNS is not asked with a saved table"
                                         : "the name does not resolve"}};
        return std::ranges::max(all, {}, [](const AddressFacts& facts) {
            return std::tuple(facts.gid.has_value(), facts.local_guid && !facts.gateway, facts.address.is_ipv4());
        });
    }

    [[nodiscard]] AddressFacts about(const std::string& asked, const IpAddress& address,
                                     const std::string& netdev) const {
        AddressFacts facts{.asked = asked, .address = address, .netdev = netdev};
        for (const Interface& each : interfaces_) {
            if (std::ranges::count(each.addresses, address) == 0 || (options_.saved && table_.contains(address)))
                continue;
            facts.own = true;
            facts.netdev = each.name;
            facts.gid = gid_in(each.link_address);
            facts.answer = AddressFacts::Answer::now;
        }

        // Every interface has a route to link-local addresses, so the table knows better.
        const bool by_route = !facts.own && !options_.saved && !(address.is_link_local() && table_.contains(address));
        if (const auto hop = by_route ? next_hop_to(address, netdev) : std::nullopt) {
            facts.netdev = hop->netdev;
            facts.gateway = hop->gateway;
        }

        update(facts);
        const auto local = std::ranges::find(interfaces_, facts.netdev, &Interface::name);
        if (local != interfaces_.end()) facts.local_guid = gid_in(local->link_address).value_or(Gid{}).guid();
        return facts;
    }

    void update(AddressFacts& facts) const {
        const Neighbour* best = nullptr;
        for (auto [next, end] = table_.equal_range(facts.gateway.value_or(facts.address)); next != end; ++next) {
            const Neighbour& entry = next->second;
            if (!facts.netdev.empty() && !entry.netdev.empty() && entry.netdev != facts.netdev) continue;
            if (best == nullptr || entry.link_address.size() > best->link_address.size()) best = &entry;
        }
        if (best != nullptr && !facts.own) take_entry(facts, *best);
    }

    [[nodiscard]] std::vector<AddressFacts> all_on_ipoib() const {
        std::vector<AddressFacts> all;
        for (const auto& [address, entry] : table_) {
            if (gid_in(entry.link_address)) all.push_back(about(ip_address_of(address), address, entry.netdev));
        }
        for (const Interface& each : interfaces_) {
            for (const IpAddress& address : each.addresses)
                all.push_back(about(ip_address_of(address), address, each.name));
        }
        std::erase_if(all, [](const AddressFacts& facts) { return !facts.gid; });
        return all;
    }

private:
    const LookupOptions& options_;
    std::vector<Interface> interfaces_ = read_interfaces();
    std::multimap<IpAddress, Neighbour> table_;
};

void add_roce_ports(std::vector<AddressFacts>& all, Sysfs& sysfs) {
    const auto is_ipoib = [](const AddressFacts& facts) { return facts.gid || facts.local_guid; };
    if (std::ranges::all_of(all, is_ipoib)) return;

    const auto inventory = read_inventory(sysfs);
    if (!inventory) return;

    for (const LocalPort& port : inventory->data_ports()) {
        if (port.technology != Technology::roce) continue;
        const auto table = read_gid_table(sysfs, port);
        for (AddressFacts& facts : all) {
            if (!table || is_ipoib(facts) || facts.roce) continue;
            std::vector<GidEntry> usable = *table;
            std::erase_if(usable, [&](const GidEntry& entry) { return entry.netdev != facts.netdev; });
            const auto hop = facts.own ? std::nullopt : next_hop_to(facts.address, facts.netdev);
            if (const auto entry = choose_source_gid(usable, hop ? hop->source.value_or(facts.address) : facts.address))
                facts.roce.emplace(port, *entry);
        }
    }
}

}  // namespace

Result<std::vector<AddressFacts>> look_up(const std::vector<std::string>& asked, Sysfs& sysfs,
                                          const LookupOptions& options) {
    return capture([&] {
        Lookup lookup(options);
        std::vector<AddressFacts> all;
        all.reserve(asked.size());
        for (const std::string& each : asked) all.push_back(lookup.about(each));
        add_roce_ports(all, sysfs);
        if (options.saved) return all;

        // Nothing is sent over a network that carries no RDMA.
        const auto is_target = [](const AddressFacts& facts) {
            return !facts.own && (facts.roce || (facts.local_guid && !facts.gateway));
        };
        std::vector<Neighbour> targets;
        for (const AddressFacts& facts : all) {
            if (is_target(facts)) targets.push_back({facts.address, facts.netdev});
        }
        const std::set<IpAddress> answered = prompt_neighbours(targets, options.time_limit);
        lookup.refresh();
        for (AddressFacts& facts : all) {
            lookup.update(facts);
            if (answered.contains(facts.address)) facts.answer = AddressFacts::Answer::now;
        }
        return all;
    });
}

Result<std::vector<AddressFacts>> ipoib_addresses(const LookupOptions& options) {
    return capture([&] { return Lookup(options).all_on_ipoib(); });
}

}  // namespace diag
