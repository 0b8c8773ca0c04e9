// Finds the hosts of a job, also those that are named by an address: of IP, or a GID or a GUID.
#pragma once

#include "host/sysfs.hpp"
#include "model/snapshot.hpp"

namespace diag {

bool is_address(std::string_view word);

struct HostAddress {
    std::string word;
    Guid guid{};         // of its port, if that is known
    std::string name{};  // of its adapter when that was last seen, or else the address's own name
    bool was_seen = false;
};

// For each word that is an address: from the address itself, the neighbour table, the address books, or its name in
// the resolver. An IPoIB neighbour that is not in the table is sent an empty datagram.
Result<std::vector<HostAddress>> look_up_hosts(const std::vector<std::string>& words, Sysfs& sysfs,
                                               const std::vector<std::string>& address_books);

// The words, with each address replaced by its host. It fails if one cannot be told.
Result<std::vector<std::string>> name_hosts(const std::vector<std::string>& words,
                                            const std::vector<HostAddress>& addresses, const Snapshot& snapshot);

// Adds a gap if a host of the job was not found, and may only be out of sight.
void note_hidden_hosts(Snapshot& snapshot);

}  // namespace diag
