// Probes peers from each local rail: with datagrams where a responder runs, and else through the peer's kernel.
#pragma once

#include "model/mesh.hpp"
#include "verbs/mesh_packet.hpp"
#include "verbs/probe_way.hpp"

namespace diag {

struct MeshOptions {
    std::string host{};                // this one's name
    std::vector<std::string> peers{};  // addresses and names
    std::size_t sample = 8;            // how many of them to probe, if this host is one of them
    std::size_t flows = 64;
    unsigned count = 8;
    std::uint64_t packets_per_second = 2000;
    std::uint16_t udp_port = default_mesh_port;
    milliseconds wait = seconds(3);
    std::optional<milliseconds> gather{};  // how long responders may take to start, if they are expected
};

// The places in a list of `size` that the one at `own` probes. If all do so, each is probed by those that it probes.
std::vector<std::size_t> sample_of(std::size_t size, std::size_t own, std::size_t wanted);

Result<Mesh> survey_mesh(const std::vector<Rail>& rails, const MeshOptions& options);

}  // namespace diag
