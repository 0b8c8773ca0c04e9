#include "fabric/formats/saved_gaps.hpp"

#include "core/archive.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

struct SavedGap {
    std::string kind{};
    Guid node_guid{};
    std::optional<PortNumber> port{};
    Guid claimed{};
    Error error{};
};

void describe(auto& field, Is<SavedGap> auto& gap) {
    field("kind", gap.kind);
    field("node_guid", gap.node_guid);
    field("port", gap.port);
    field("claimed_guid", gap.claimed);
    diag::describe(field, gap.error);
}

struct SavedLink {
    Guid node_guid{};
    LostLink link{};
};

void describe(auto& field, Is<SavedLink> auto& saved) {
    field("node_guid", saved.node_guid);
    field("port", saved.link.at.port);
    field("peer_guid", saved.link.peer_guid);
    field("peer_port", saved.link.peer_port);
    field("peer_description", saved.link.peer_description);
    field("since", saved.link.since);
    field("peer_is_switch", saved.link.peer_is_switch);
}

constexpr std::array<std::pair<Gap::Kind, std::string_view>, 3> kinds{{{Gap::Kind::silent_peer, "silent_peer"},
                                                                       {Gap::Kind::missing_detail, "missing_detail"},
                                                                       {Gap::Kind::duplicate_guid, "duplicate_guid"}}};
using KindName = decltype(kinds)::value_type;

void add(Topology& topology, const SavedGap& saved) {
    const auto* kind = std::ranges::find(kinds, saved.kind, &KindName::second);
    const auto node = topology.find(saved.node_guid);
    if (kind == kinds.end()) fail({Cause::bad_input, quote(saved.kind) + " is no kind of gap"});
    if (!node || saved.port > topology.nodes[*node].port_count() ||
        (!saved.port && kind->first != Gap::Kind::missing_detail))
        fail({Cause::bad_input, "a gap is at a port that the fabric does not have"});
    topology.gaps.push_back({kind->first, *node, saved.port, saved.error, saved.claimed});
}

}  // namespace

Value gaps_value(const Topology& topology) {
    return Value::list_of(topology.gaps, [&](const Gap& gap) {
        const std::string kind(std::ranges::find(kinds, gap.kind, &KindName::first)->second);
        return pack(SavedGap{kind, topology.nodes[gap.node].guid(), gap.port, gap.claimed, gap.error});
    });
}

Result<void> add_gaps(Topology& topology, const Value& list) {
    const auto added = capture([&] {
        std::vector<SavedGap> gaps;
        unpack(list, gaps);
        for (const SavedGap& gap : gaps) add(topology, gap);
    });
    return added ? added : added.error().in("gaps");
}

Value lost_links_value(const Topology& topology) {
    if (topology.lost_links.empty()) return {};
    return Value::list_of(topology.lost_links, [&](const LostLink& link) {
        return pack(SavedLink{topology.nodes[link.at.node].guid(), link});
    });
}

Result<void> add_lost_links(Topology& topology, const Value& list) {
    const auto added = capture([&] {
        std::vector<SavedLink> links;
        unpack(list, links);
        for (auto& [guid, link] : links) {
            const auto node = topology.find(guid);
            if (!node || link.at.port > topology.nodes[*node].port_count())
                fail({Cause::bad_input, "one is at a port that the fabric does not have"});
            link.at.node = *node;
            topology.lost_links.push_back(std::move(link));
        }
    });
    return added ? added : added.error().in("lost_links");
}

void add_gaps_from_errors(Topology& topology, const Value::List& errors) {
    constexpr std::string_view claim = "it has GUID ";
    for (const Value& record : errors) {
        // Errors were never needed to read such a file, so one that makes no sense is passed over.
        static_cast<void>(capture([&] {
            SavedGap gap{"duplicate_guid"};
            unpack(record, gap);
            const std::size_t at = gap.error.message.rfind(claim);
            if (gap.error.cause != Cause::inconsistent || at == std::string::npos) return;
            gap.error.message.erase(0, at);
            gap.claimed = parse_guid(gap.error.message.substr(claim.size(), 18)).value_or(Guid{});
            add(topology, gap);
        }));
    }
}

}  // namespace diag
