// The directed routes in use, as a tree, and what is known to get through on each.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "mad/address.hpp"

namespace diag {

struct AgentState;

// The route up to a node that forwards.
struct Way {
    enum class State : std::uint8_t {
        open,
        blocked,  // something sent this way is overdue, and a probe is finding out whether the node answers
        dead,
    };
    DirectedRoute route{};
    Way* parent = nullptr;
    State state = State::open;
    std::uint64_t last_answered = 0;    // the newest send that was answered by this node or through it
    bool probing = false;               // one probe at a time, however often late answers open it meanwhile
    std::vector<AgentState*> parked{};  // they wait until it is no longer blocked
    std::map<PortNumber, std::unique_ptr<Way>> onward{};

    Way& then(PortNumber port) {
        std::unique_ptr<Way>& next = onward[port];
        if (!next) next = std::make_unique<Way>(Way{route.then(port), this});
        return *next;
    }
};

}  // namespace diag
