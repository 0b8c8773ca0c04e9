// The subnet management attributes that smpquery shows.
#pragma once

#include "mad/engine.hpp"
#include "model/name_map.hpp"
#include "render/page.hpp"

namespace diag {

struct SmpQuery {
    Engine& engine;
    Address address;
    std::string place;  // the address, for headings
    PortNumber port;
    const NameMap& names;
    ShowKeys keys = ShowKeys::no;
    bool extended_speeds = false;
};

struct SmpOperation {
    std::string_view name, alias;
    Page (*read)(const SmpQuery& query);  // throws ThrownError
};

std::span<const SmpOperation> smp_operations();

}  // namespace diag
