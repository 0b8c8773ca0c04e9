#include "mad/address.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag {

Result<DirectedRoute> DirectedRoute::parse(std::string_view text) {
    const auto parts = split(text.ends_with(',') ? text.substr(0, text.size() - 1) : text, ',');
    if (parts.size() > max_hops + 1) {
        return Error{Cause::bad_input, fmt::format("a directed route has at most {} hops", max_hops)};
    }
    DirectedRoute route;
    for (const std::string_view& part : parts) {
        const auto port = parse_decimal(trim(part));
        if (!port || *port > max_port_number) {
            return Error{Cause::bad_input, quote(text) + " is not a directed route",
                         "Give 0 and then the port to leave by at each hop, as in 0,1,4"};
        }
        if (&part != parts.data()) route = route.then(static_cast<PortNumber>(*port));
    }
    return route;
}

DirectedRoute DirectedRoute::then(PortNumber port) const {
    DirectedRoute longer = *this;
    longer.ports_.at(longer.length_++) = port;
    return longer;
}

DirectedRoute DirectedRoute::without_last() const {
    DirectedRoute shorter = *this;
    shorter.ports_.at(--shorter.length_) = 0;
    return shorter;
}

std::string to_string(const DirectedRoute& route) {
    std::string text = "0";
    for (const PortNumber port : route.hops()) text += fmt::format(",{}", port);
    return text;
}

std::string to_string(const Address& address) {
    if (address.route) return "route " + to_string(*address.route);
    if (address.gid && address.lid.value == 0) return "GID " + to_string(*address.gid);
    return fmt::format("LID {}", address.lid.value);
}

}  // namespace diag
