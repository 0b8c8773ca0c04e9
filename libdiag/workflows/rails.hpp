// The ports of this host that tests between hosts use.
#pragma once

#include "model/mesh.hpp"
#include "verbs/probe_way.hpp"

namespace diag {

struct RailChoice {
    std::vector<std::string> devices{};  // none: those that carry the jobs' traffic
    std::optional<PortNumber> port{};
    bool takes_infiniband = false;

    // In place of the job's.
    std::optional<std::uint8_t> traffic_class{}, service_level{};
    std::optional<std::uint16_t> gid_index{}, pkey{};
};

struct Rails {
    std::vector<Rail> all{};
    std::vector<Error> errors{};  // devices that could not be read, and settings that could not be followed
};

// It fails if there is none.
Result<Rails> find_rails(Sysfs& sysfs, const RailChoice& choice);

MeshEnd end_of(const Rail& rail, const std::string& host);

// Whether a name or an address from a list of peers is this host's.
bool is_this_host(const std::string& peer, const std::string& host, const std::vector<Rail>& rails);

}  // namespace diag
