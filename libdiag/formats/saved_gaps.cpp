#include "formats/saved_gaps.hpp"

#include "core/archive.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

// A file names a node by its GUID.
struct SavedGap {
    Guid node_guid{};
    Gap gap{};
};

constexpr void describe(auto& field, Type<SavedGap> /*type*/) {
    field("node_guid", &SavedGap::node_guid);
    field.inlined(&SavedGap::gap);
}

struct SavedLink {
    Guid node_guid{};
    PortNumber port = 0;
    LostLink link{};
};

constexpr void describe(auto& field, Type<SavedLink> /*type*/) {
    field("node_guid", &SavedLink::node_guid);
    field("port", &SavedLink::port);
    field.inlined(&SavedLink::link);
}

void add(Topology& topology, SavedGap saved) {
    const auto node = topology.find(saved.node_guid);
    if (!node || saved.gap.port > topology.nodes[*node].port_count() ||
        (!saved.gap.port && saved.gap.kind != Gap::Kind::missing_detail))
        fail({Cause::bad_input, "a gap is at a port that the fabric does not have"});

    saved.gap.node = *node;
    topology.gaps.push_back(std::move(saved.gap));
}

}  // namespace

Value gaps_value(const Topology& topology) {
    return Value::list_of(topology.gaps,
                          [&](const Gap& gap) { return pack(SavedGap{topology.nodes[gap.node].guid(), gap}); });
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
        return pack(SavedLink{topology.nodes[link.at.node].guid(), link.at.port, link});
    });
}

Result<void> add_lost_links(Topology& topology, const Value& list) {
    const auto added = capture([&] {
        std::vector<SavedLink> links;
        unpack(list, links);
        for (auto& [guid, port, link] : links) {
            const auto node = topology.find(guid);
            if (!node || port > topology.nodes[*node].port_count())
                fail({Cause::bad_input, "one is at a port that the fabric does not have"});
            link.at = {*node, port};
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
            SavedGap saved{.gap = {.kind = Gap::Kind::duplicate_guid}};
            unpack(record, saved);
            Error& error = saved.gap.error;
            const std::size_t at = error.message.rfind(claim);
            if (error.cause != Cause::inconsistent || at == std::string::npos) return;

            error.message.erase(0, at);
            saved.gap.claimed = parse_guid(error.message.substr(claim.size(), 18)).value_or(Guid{});
            add(topology, saved);
        }));
    }
}

}  // namespace diag
