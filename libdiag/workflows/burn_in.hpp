// What each link has carried and counted between the start and the end of a burn-in.
#pragma once

#include "model/activity.hpp"
#include "model/mesh.hpp"
#include "verbs/probe_way.hpp"
#include "workflows/sampler.hpp"

namespace diag {

class BurnIn {
public:
    // It takes the first readings: of the rails, and `with_fabric` of every port of their subnet. The arguments must
    // outlive it.
    BurnIn(const PortAccess& access, const NameMap& names, const std::vector<Rail>& rails, const std::string& host,
           bool with_fabric);

    // Takes the second ones.
    void add_links(Mesh& mesh);

private:
    const std::vector<Rail>& rails_;
    Sampler sampler_;
    Sample first_;
};

}  // namespace diag
