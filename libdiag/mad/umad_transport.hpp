// The kernel's MAD interface, through libibumad.
#pragma once

#include <map>
#include <vector>

#include "core/files.hpp"
#include "host/inventory.hpp"
#include "mad/transport.hpp"

namespace diag {

// Opens a node, and registers a class, only when the first MAD needs it.
class UmadTransport final : public Transport {
public:
    explicit UmadTransport(LocalPort port);

    [[nodiscard]] Instant now() const override { return Clock::now(); }
    Result<void> enable(MadClass mad_class) override;
    Result<void> send(const Address& to, Bytes mad, milliseconds timeout, unsigned retries) override;
    Result<std::optional<Arrival>> receive(Instant until) override;

    // Also receives other ports' Gets and Sets of a class. It must come before the class is first used.
    Result<void> serve(MadClass mad_class, std::uint32_t oui);

private:
    struct Agent {
        int fd;
        int id;
    };

    Result<int> descriptor_for(const UmadNode& node);
    Result<Agent> agent_for(MadClass mad_class, std::uint32_t oui = openib_oui, bool serving = false);
    Result<std::optional<Arrival>> read_from(int fd);

    LocalPort port_;
    std::map<std::string, FileDescriptor> open_nodes_;
    std::map<std::pair<MadClass, std::uint32_t>, Result<Agent>> agents_;  // by class and OUI
    std::vector<std::uint64_t> inbox_, outbox_;                           // in words, for the header's alignment
};

}  // namespace diag
