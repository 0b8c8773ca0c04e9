#include "query/discover/port_keys.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "core/lines.hpp"
#include "core/text.hpp"
#include "query/discover/discovery.hpp"

namespace diag {
namespace {

std::optional<PortRef> end_of_route(const Topology& topology, const DirectedRoute& route) {
    std::optional<PortRef> at = topology.origin;
    for (const PortNumber port : route.hops()) {
        if (!at || port > topology.nodes[at->node].port_count()) return std::nullopt;
        at = topology.port({at->node, port}).peer;
    }
    return at;
}

}  // namespace

Result<PortKeys> parse_port_keys(std::string_view content, std::string_view file) {
    PortKeys keys;
    const std::string text = normalize_pasted_text(std::string(content));
    std::size_t number = 0;
    for (const std::string_view whole : Lines(text)) {
        ++number;
        std::string line(whole.substr(0, whole.find('#')));
        std::ranges::replace_if(line, [](char c) { return c == ',' || c == ';' || c == '"'; }, ' ');
        const auto words = words_in(line);
        if (words.empty() || (keys.empty() && !starts_with_any_case(words[0], "0x") && !parse_guid(words[0])))
            continue;  // a title

        const auto problem = [&](std::string_view what) {
            return Error{Cause::bad_input, fmt::format("{}:{}: {}", file, number, what),
                         "A line is a port GUID and its M_Key, each with 0x, as in OpenSM's guid2mkey"};
        };

        const auto guid = parse_guid(words[0]);
        const auto key = words.size() == 2 && starts_with_any_case(words[1], "0x") ? parse_hex(words[1]) : std::nullopt;
        if (!guid || !key)
            return problem(guid ? "the key is missing, or is not in hex" : "it does not start with a GUID");
        if (keys.try_emplace(*guid, *key).first->second != *key) return problem("this port already has another key");
    }

    if (keys.empty()) return Error{Cause::bad_input, fmt::format("{}: it has no keys", file)};
    return keys;
}

Task<> use_port_keys(Session& session, const PortKeys& keys) {
    const auto key_of = [&keys](Guid guid) {
        return keys.contains(guid) ? std::optional(keys.at(guid)) : std::nullopt;
    };

    const std::uint64_t first = keys.begin()->second;
    if (keys.size() > 1 && std::ranges::all_of(keys, [&](const auto& entry) { return entry.second == first; })) {
        co_return session.engine().set_m_keys([first](const Address&) { return first; });
    }

    const auto own = key_of(session.port().guid());
    session.engine().set_m_keys(
        [own](const Address& to) { return to.route && to.route->hops().empty() ? own : std::nullopt; });

    auto view = co_await ask_subnet_administrator(session);
    if (!view)
        co_return session.log().notice(view.error().message + "; without it, only the local port's key can be used");

    std::unordered_map<std::uint16_t, Guid> by_lid;
    for (const Node& node : view->nodes) {
        for (const Port& port : node.ports) {
            for (unsigned path = 0; port.lid && path < 1U << port.lmc.value_or(0); ++path)
                by_lid[static_cast<std::uint16_t>(port.lid->value + path)] = port.guid;
        }
    }

    session.engine().set_m_keys([key_of, by_lid = std::move(by_lid), topology = std::move(*view)](const Address& to) {
        if (!to.route) return key_of(by_lid.contains(to.lid.value) ? by_lid.at(to.lid.value) : Guid{});
        const auto at = end_of_route(topology, *to.route);
        return key_of(at ? topology.nodes[at->node].port_guid(at->port) : Guid{});
    });
}

}  // namespace diag
