// What this host knows about an IP address, before the fabric is asked.
#pragma once

#include "host/gid_table.hpp"
#include "host/network.hpp"

namespace diag {

struct AddressFacts {
    enum class Answer : std::uint8_t {
        untested,
        silent,    // resolving it failed
        resolved,  // the kernel heard from it lately
        now,
    };

    std::string asked;
    std::optional<Error> error{};  // why there is no address
    IpAddress address{};
    std::string netdev{};
    std::optional<IpAddress> gateway{};
    bool own = false;
    std::optional<Neighbour::State> neighbour{};  // of the gateway, if there is one
    Answer answer = Answer::untested;
    std::optional<Gid> gid{};  // from an IPoIB link address
    Guid local_guid{};         // of the port under `netdev`, if that is IPoIB
    std::optional<std::pair<LocalPort, GidEntry>> roce{};
};

struct LookupOptions {
    std::optional<std::vector<Neighbour>> saved{};  // in place of the kernel's table; nothing is then sent over IP
    milliseconds time_limit{};
};

// Each of `asked` is a host name, or an IP address with perhaps %NETDEV.
Result<std::vector<AddressFacts>> look_up(const std::vector<std::string>& asked, Sysfs& sysfs,
                                          const LookupOptions& options);

// The IPoIB entries of the neighbour table, and this host's own. It sends nothing.
Result<std::vector<AddressFacts>> ipoib_addresses(const LookupOptions& options);

}  // namespace diag
