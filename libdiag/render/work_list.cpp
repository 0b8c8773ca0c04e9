#include "render/work_list.hpp"

#include <fmt/format.h>

#include "analysis/port_names.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

struct Spot {
    std::string rack{}, height{}, device{}, port{}, serial{};
};

struct Job {
    std::string_view action{};
    Spot at{}, far{}, now{};  // `now` is where the plug is, if it should move to `at`
    std::string cable_id{}, plan_line{};
    std::vector<const Finding*> findings{};
};

Record record_of(const Job& job) {
    std::vector<std::string> checks;
    std::vector<std::string> steps;
    for (const Finding* finding : job.findings) {
        checks.emplace_back(finding->check);
        steps.push_back(finding->evidence + ". " + finding->next_step.text + ".");
    }

    return {{"action", job.action},
            {"rack", job.at.rack},
            {"height", job.at.height},
            {"device", job.at.device},
            {"port", job.at.port},
            {"far_rack", job.far.rack},
            {"far_height", job.far.height},
            {"far_device", job.far.device},
            {"far_port", job.far.port},
            {"cable_id", job.cable_id},
            {"now_device", job.now.device},
            {"now_port", job.now.port},
            {"serial", job.at.serial},
            {"plan_line", job.plan_line},
            {"severity", job.findings.empty() ? "" : name_of(job.findings[0]->severity)},
            {"check", join(checks, " ")},
            {"reason", join(steps, " ")}};
}

class Lister {
public:
    explicit Lister(const Snapshot& snapshot) : fabric_(snapshot.fabrics.empty() ? nullptr : snapshot.fabrics.data()) {
        if (fabric_ == nullptr) return;
        for (const Plan& plan : fabric_->plans) {
            for (const PlanRow& row : plan.rows) {
                for (const auto& [near, far] : {std::pair{&row.from, &row.to}, {&row.to, &row.from}}) {
                    if (row.kind != PlanRow::Kind::cable) continue;
                    rows_.try_emplace({key_of(*near), key_of(*far)}, Planned{&plan, &row, near, far});
                    if (near->node_guid && !near->rack.empty()) racks_.try_emplace(near->node_guid, near);
                }
            }
        }
    }

    // False if it is about no cable.
    bool add(const Finding& finding) {
        for (const PlugMove& move : finding.moves) add(finding, move.to, move.far, move.from);
        if (finding.action == Action::none || !finding.moves.empty()) return !finding.moves.empty();

        bool added = false;
        for (const Place& place : finding.places) {
            if (!place[0].port && place[0].label.empty()) continue;
            add(finding, place[0], place.size() > 1 ? place[1] : End{}, {});
            added = true;
        }
        return added;
    }

    std::vector<Record> rows() && {
        const auto order_of = [](const Job& job) {
            return std::array{&job.at.rack, &job.at.height, &job.at.device, &job.at.port};
        };
        std::ranges::stable_sort(jobs_, [&](const Job& one, const Job& other) {
            if (one.at.rack.empty() != other.at.rack.empty()) return other.at.rack.empty();
            return std::ranges::lexicographical_compare(
                order_of(one), order_of(other),
                [](const auto* left, const auto* right) { return natural_less(*left, *right); });
        });
        std::vector<Record> records;
        std::ranges::transform(jobs_, std::back_inserter(records), [](const Job& job) { return record_of(job); });
        return records;
    }

private:
    struct Planned {
        const Plan* plan;
        const PlanRow* row;
        const PlanEnd *near, *far;
    };
    using Key = std::pair<Socket, std::string>;

    static Key key_of(const PlanEnd& end) { return {end.socket(), end.node_guid ? "" : end.device + '\n' + end.port}; }
    static Key key_of(const End& end) {
        return {{end.node_guid, end.port.value_or(0)}, end.node_guid ? "" : end.name + '\n' + end.label};
    }

    [[nodiscard]] Spot spot_of(const End& end, const PlanEnd* planned) const {
        Spot spot{"", "", short_name(end.name), end.label, end.serial};
        if (end.port)
            spot.port = "Port " + (label_of(end.panel, *end.port).empty() ? std::to_string(*end.port)
                                                                          : label_of(end.panel, *end.port));
        const auto node = fabric_ != nullptr && end.port ? fabric_->topology.find(end.node_guid) : std::nullopt;
        if (node) spot.port = plan_port_text(fabric_->topology.nodes[*node], *end.port);
        if ((planned == nullptr || planned->rack.empty()) && racks_.contains(end.node_guid))
            planned = racks_.at(end.node_guid);
        if (planned != nullptr) std::tie(spot.rack, spot.height) = std::tie(planned->rack, planned->height);
        return spot;
    }

    void add(const Finding& finding, const End& at, const End& far, const End& now) {
        // A misplaced cable is identified by where it is now.
        const auto [entry, is_new] =
            known_.try_emplace(std::set{key_of(now.port ? now : at), key_of(far)}, jobs_.size());
        if (is_new) jobs_.emplace_back();
        Job& job = jobs_[entry->second];
        job.findings.push_back(&finding);
        if (!is_new && !now.port) return;

        const auto found = rows_.find({key_of(at), key_of(far)});
        const Planned planned = found == rows_.end() ? Planned{} : found->second;
        job = {name_of(finding.action),
               spot_of(at, planned.near),
               spot_of(far, planned.far),
               spot_of(now, nullptr),
               "",
               "",
               job.findings};
        if (now.port) job.at.serial = now.serial;

        // The list goes by rack, so it starts at an end that has one.
        const bool is_reversed =
            finding.action == Action::connect && planned.row != nullptr && planned.near == &planned.row->to;
        if (!now.port && !job.far.rack.empty() && (job.at.rack.empty() || is_reversed)) std::swap(job.at, job.far);

        if (planned.row == nullptr) return;
        job.cable_id = planned.row->cable_id;
        job.plan_line = fmt::format("{}:{}", planned.plan->file, planned.row->line);
    }

    const FabricSnapshot* fabric_;
    std::map<std::pair<Key, Key>, Planned> rows_;
    std::map<Guid, const PlanEnd*> racks_;
    std::map<std::set<Key>, std::size_t> known_;
    std::vector<Job> jobs_;
};

Record plan_row(const std::array<std::string, 4>& ends, LinkRate rate) {
    return {{"StartDevice", ends[0]},
            {"StartPort", ends[1]},
            {"EndDevice", ends[2]},
            {"EndPort", ends[3]},
            {"Speed", rate.known() ? Value(to_string(rate)) : Value()},
            {"StartRack", {}},
            {"StartHeight", {}},
            {"EndRack", {}},
            {"EndHeight", {}},
            {"CableID", {}}};
}

}  // namespace

WorkList work_list(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    Lister lister(snapshot);
    WorkList list;
    for (const Finding& finding : diagnosis.findings) {
        if (finding.severity != Severity::note && !finding.acknowledged && !lister.add(finding))
            list.others.push_back(&finding);
    }
    list.rows = std::move(lister).rows();
    return list;
}

Record work_list_columns() { return record_of(Job{}); }

std::vector<Record> plan_rows(const Topology& topology, const NameMap& names, const Hosts& hosts) {
    const PortNames known(topology, names, hosts);
    struct Cable {
        std::array<std::string, 4> ends;
        LinkRate rate;
    };
    std::vector<Cable> cables;

    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const PortRef at{index, number};
            const auto peer = topology.port(at).peer;
            if (!peer || !is_outside_cable(topology, at) || !known.planes().leads(at) ||
                std::pair(!node.is_switch(), at) > std::pair(!topology.nodes[peer->node].is_switch(), *peer))
                continue;
            cables.push_back({{known.device_text(at), plan_port_text(node, number), known.device_text(*peer),
                               plan_port_text(topology.nodes[peer->node], peer->port)},
                              known.planes().cable_rate(at)});
        }
    }

    std::ranges::stable_sort(cables, [](const Cable& one, const Cable& other) {
        return std::ranges::lexicographical_compare(one.ends, other.ends, natural_less);
    });
    std::vector<Record> rows;
    std::ranges::transform(cables, std::back_inserter(rows),
                           [](const Cable& cable) { return plan_row(cable.ends, cable.rate); });
    return rows;
}

Record plan_columns() { return plan_row({}, {}); }

}  // namespace diag
