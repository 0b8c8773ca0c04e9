// Adapters grouped into hosts, by their names. A system image GUID tells only which ports share a card.
#pragma once

#include "core/pattern.hpp"
#include "model/name_map.hpp"

namespace diag {

struct Host {
    std::string name;
    std::vector<PortRef> ports;  // those that are cabled, on every plane
    std::size_t port_count = 0;  // with the planes of a port as one
};

// Finds the host in an adapter's name.
class HostNamer {
public:
    // `pattern` is as for Hosts::group. Throws ThrownError if it is none.
    explicit HostNamer(const std::string& pattern);

    [[nodiscard]] std::string host_in(const std::string& name) const {
        return pattern_ ? pattern_->part_of(name) : host_in_name(name);
    }

    // "gpu07" or "switch leaf07"; the whole name if that tells no host.
    [[nodiscard]] std::string owner_in(const std::string& name, NodeType type) const;

private:
    std::optional<Pattern> pattern_;
};

class Hosts {
public:
    // `pattern` is an extended regular expression whose first group, or else whole match, is the host in an adapter's
    // name. Without one, the host is the first word, less its domain.
    static Result<Hosts> group(const Topology& topology, const NameMap& names, const std::string& pattern = "");

    std::vector<Host> all;                // in natural order
    std::vector<NodeIndex> unidentified;  // adapters whose names tell no host

    // In any letter case, with or without a domain. Null if there is none.
    [[nodiscard]] const Host* find(std::string_view name) const;
    // The host that has a port or an adapter with this GUID. Null if there is none.
    [[nodiscard]] const Host* find(Guid guid, const Topology& topology) const;
    [[nodiscard]] std::vector<std::string> names() const;

private:
    std::unordered_map<std::string, std::size_t> by_name_;
};

// What tells a host's port from its others, in lower case: "mlx5_3" for "gpu07 mlx5_3", and "mlx4_0/2" for a card's
// second port. Empty if its name has only the host.
std::string device_of(const Topology& topology, PortRef at, const NameMap& names);

// What an adapter is called until its host names it.
bool is_factory_name(std::string_view description);
// Single words that say nothing about a site: a driver's name for a device, and that or any word of a factory's name.
bool is_device_word(std::string_view word);
bool is_makers_word(std::string_view word);

}  // namespace diag
