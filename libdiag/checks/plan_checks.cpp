#include "checks/plan_checks.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "fabric/plan/port_names.hpp"

namespace diag {
namespace {

using Entry = PlannedCables::Entry;

// "pod.csv lines 2-9, 14". The facts have all of them.
std::string lines_text(const std::vector<PlanLine>& lines) {
    constexpr std::size_t most_runs = 12;
    std::string text;
    std::size_t runs = 0;
    for (auto first = lines.begin(); first != lines.end(); ++runs) {
        if (runs == most_runs) return fmt::format("{} and {} more", text, lines.end() - first);
        auto last = first;
        while (last + 1 != lines.end() && last[1].file == last->file && last[1].line == last->line + 1) ++last;
        if (first != lines.begin()) text += ", ";
        if (first == lines.begin() || first[-1].file != first->file)
            text += first->file + (lines.size() == 1 ? " line " : " lines ");
        text += first == last ? std::to_string(first->line) : fmt::format("{}-{}", first->line, last->line);
        first = last + 1;
    }
    return text;
}

void add_lines(Finding& finding, const std::vector<Entry>& entries) {
    std::set<std::pair<const Plan*, std::size_t>> lines;
    for (const Entry& each : entries) lines.emplace(each.plan, each.row->line);
    for (const auto& [plan, line] : lines) finding.facts.plan_lines.push_back({plan->file, line});
    if (!lines.empty()) finding.evidence += " (" + lines_text(finding.facts.plan_lines) + ")";
}

PortRef port_at(const Topology& topology, Socket socket) { return {*topology.find(socket.first), socket.second}; }

End planned_end(const CheckInput& input, const PlanEnd& end) {
    if (!end.node_guid) return {.name = end.device, .label = end.port};
    return end_of(input.topology(), port_at(input.topology(), end.socket()), input.names());
}

// Each cable of the plans, from each of its ends.
std::vector<Entry> entries_of(const std::vector<Plan>& plans) {
    std::vector<Entry> entries;
    for (const Plan& plan : plans) {
        for (const PlanRow& row : plan.rows) {
            if (row.kind != PlanRow::Kind::cable) continue;
            entries.push_back({&plan, &row, &row.from, &row.to});
            entries.push_back({&plan, &row, &row.to, &row.from});
        }
    }
    return entries;
}

// A host's adapters come and go together.
std::string device_of(const PlanEnd& end) {
    const std::vector<std::string_view> words = words_in(end.device);
    return words.size() == 2 && is_factory_name(words[1]) ? std::string(words[0]) : end.device;
}

// Whether something may be there that did not answer, which is another check's finding or a gap.
bool may_hide(const Topology& topology, PortRef at) {
    return (topology.port(at).is_linked() && !topology.port(at).peer) ||
           std::ranges::count(topology.lost_links, at, &LostLink::at) != 0 ||
           std::ranges::any_of(topology.gaps,
                               [&](const Gap& gap) { return gap.node == at.node && gap.port == at.port; });
}

using Devices = std::map<std::string, std::vector<Entry>>;  // by name in lower case

// Those that hang together with the first one, which leave `absent`.
std::vector<std::vector<Entry>> take_part(Devices& absent) {
    std::vector<std::vector<Entry>> part{std::move(absent.extract(absent.begin()).mapped())};
    for (std::size_t next = 0; next < part.size(); ++next) {
        for (const Entry& each : std::vector(part[next])) {
            const auto neighbour = each.far->node_guid ? absent.end() : absent.find(lower_case(device_of(*each.far)));
            if (neighbour != absent.end()) part.push_back(std::move(absent.extract(neighbour).mapped()));
        }
    }
    return part;
}

struct ExpectedRate {
    PortRef at;
    PlannedRate rate;
};

// For the cables that are where they should be, and whose rate is known. A plan overrules a saved fabric.
std::vector<ExpectedRate> expected_rates(const FabricSnapshot& fabric) {
    const Topology& now = fabric.topology;
    std::map<PortRef, PlannedRate> rates;
    const auto add = [&](PortRef at, PlannedRate rate) {
        const PortRef peer = *now.port(at).peer;
        if (!rate.empty() && now.port(at).rate.known() && is_outside_cable(now, at))
            rates[std::ranges::min(
                {at, peer}, {}, [&](PortRef end) { return std::pair(!now.nodes[end.node].is_switch(), end); })] = rate;
    };
    for (NodeIndex index = 0; index < now.nodes.size() && fabric.expected; ++index) {
        const Topology& then = fabric.expected->topology;
        const auto was = then.find(now.nodes[index].guid());
        for (PortNumber port = 1; was && port <= std::min(now.nodes[index].port_count(), then.nodes[*was].port_count());
             ++port) {
            const Port& old = then.port({*was, port});
            const auto peer = now.port({index, port}).peer;
            if (peer && old.peer && old.rate.known() && old.peer->port == peer->port &&
                then.nodes[old.peer->node].guid() == now.nodes[peer->node].guid())
                add({index, port}, {old.rate});
        }
    }
    for (const Entry& each : entries_of(fabric.plans)) {
        if (agrees(*each.row, now)) add(port_at(now, each.near->socket()), each.row->rate);
    }
    std::vector<ExpectedRate> all;
    for (const auto& [at, rate] : rates) {
        if (now.port(at).rate.known()) all.push_back({at, rate});
    }
    return all;
}

}  // namespace

PlannedCables::PlannedCables(const std::vector<Plan>& plans) {
    for (const Entry& each : entries_of(plans)) {
        if (each.near->node_guid) by_socket_[each.near->socket()].push_back(each);
    }
}

void PlannedCables::cite(Finding& finding) const {
    std::vector<Entry> entries;
    for (const Place& place : finding.places) {
        const auto found = by_socket_.find({place[0].node_guid, place[0].port.value_or(0)});
        if (found != by_socket_.end()) std::ranges::copy(found->second, std::back_inserter(entries));
    }
    add_lines(finding, entries);
}

PlanTally tally_of(const Plan& plan, const Topology& topology) {
    PlanTally tally;
    for (const PlanRow& row : plan.rows) {
        if (row.kind != PlanRow::Kind::cable) {
            ++(row.kind == PlanRow::Kind::remark ? tally.remarks : tally.unclear);
        } else if (agrees(row, topology)) {
            ++tally.agree;
            if (row.from.any_adapter || row.to.any_adapter) ++tally.any_adapter;
        } else {
            ++(row.is_on_the_fabric() ? tally.differ : tally.not_on_fabric);
        }
    }
    return tally;
}

bool has_rates_to_compare(const FabricSnapshot& fabric) { return !expected_rates(fabric).empty(); }

Findings unclear_rows(const CheckInput& input) {
    Findings findings;
    for (const Plan& plan : input.fabric->plans) {
        std::map<std::pair<PlanRow::Kind, std::string>, std::size_t> known;
        std::vector<std::vector<Entry>> groups;
        for (const PlanRow& row : plan.rows) {
            if (row.problem.empty()) continue;
            const auto [entry, is_new] = known.try_emplace({row.kind, row.problem}, groups.size());
            (is_new ? groups.emplace_back() : groups[entry->second]).push_back({&plan, &row, &row.from, &row.to});
        }
        for (const std::vector<Entry>& rows : groups) {
            const PlanRow& row = *rows[0].row;
            const bool is_remark = row.kind == PlanRow::Kind::remark;
            Finding& finding = findings.emplace_back(
                Finding{.severity = is_remark ? Severity::note : Severity::warning,
                        .places = {},
                        .evidence = fmt::format("{} of the plan {} not compared{}: {}", counted(rows.size(), "row"),
                                                rows.size() == 1 ? "was" : "were",
                                                row.kind == PlanRow::Kind::cable ? " in full" : "", row.problem),
                        .next_step = is_remark ? "Nothing, if no InfiniBand cable is meant" : "Correct the plan",
                        .subject = plan.file + row.problem});
            add_lines(finding, rows);
        }
    }
    return findings;
}

Findings absent_devices(const CheckInput& input) {
    const Topology& topology = input.topology();
    Devices absent;
    for (const Entry& each : entries_of(input.fabric->plans)) {
        if (!each.near->node_guid) absent[lower_case(device_of(*each.near))].push_back(each);
    }
    Findings findings;
    while (!absent.empty()) {
        const auto part = take_part(absent);
        const std::vector<Entry>& largest = *std::ranges::max_element(part, {}, &std::vector<Entry>::size);
        std::vector<Entry> rows = largest;
        for (const std::vector<Entry>& device : part) {
            if (&device != &largest) std::ranges::copy(device, std::back_inserter(rows));
        }
        const auto is_hidden = [&](const Entry& each) {
            return each.far->node_guid && may_hide(topology, port_at(topology, each.far->socket()));
        };
        const auto has_an_edge = [](const Entry& each) { return static_cast<bool>(each.far->node_guid); };
        if (std::ranges::any_of(rows, is_hidden) ||
            (input.fabric->hides_nodes() && std::ranges::none_of(rows, has_an_edge)))
            continue;
        const std::string name = device_of(*rows[0].near);
        Finding finding{
            .severity = Severity::warning,
            .places = {},
            .evidence = fmt::format(
                "{}{} is not on the fabric{}", quote(rows.size() == 1 ? rows[0].near->device : name),
                input.fabric->hosts.find(name) == nullptr && rows.size() > 1 ? "" : " " + quote(rows[0].near->port),
                part.size() > 1 ? ", with " + counted(part.size() - 1, "more device") + " behind it" : ""),
            .next_step = "Check its power and its cables, and that its name is the plan's",
            .subject = lower_case(name)};
        std::set<std::set<std::string>> cables;
        for (const Entry& each : rows) {
            Place place{planned_end(input, *each.near), planned_end(input, *each.far)};
            const auto key_of = [](const End& end, const PlanEnd& planned) {
                return identity_of(end) + planned.rack + planned.height;
            };
            if (cables.insert({key_of(place[0], *each.near), key_of(place[1], *each.far)}).second)
                finding.places.push_back(std::move(place));
        }
        add_lines(finding, rows);
        findings.push_back(std::move(finding));
    }
    return findings;
}

Findings renamed_devices(const CheckInput& input) {
    const Topology& topology = input.topology();
    std::map<std::pair<std::string, std::string>, std::vector<Entry>> groups;  // nameless ones are one group
    const auto name_at = [&](const Entry& each) {
        const Node& node = topology.nodes[*topology.find(each.near->node_guid)];
        const std::string name = input.names().name_of(node);
        return node.is_switch() || device_of(*each.near) == each.near->device ? short_name(name) : host_in_name(name);
    };
    for (const Entry& each : entries_of(input.fabric->plans)) {
        if (!each.near->renamed || !each.near->node_guid) continue;
        const Node& node = topology.nodes[*topology.find(each.near->node_guid)];
        const bool is_nameless = is_factory_name(short_name(input.names().name_of(node)));
        groups[is_nameless ? std::pair<std::string, std::string>()
                           : std::pair(lower_case(device_of(*each.near)), name_at(each))]
            .push_back(each);
    }
    Findings findings;
    for (const auto& [names, rows] : groups) {
        Finding finding{Severity::warning, {}, "", "Rename it, or correct the plan"};
        std::set<Guid> nodes;
        for (const Entry& each : rows) {
            if (nodes.insert(each.near->node_guid).second)
                finding.places.push_back(with_figure(input.node(*topology.find(each.near->node_guid)),
                                                     "planned as " + quote(each.near->device)));
        }
        if (names.first.empty()) {
            finding.evidence =
                fmt::format("{} the factory's name, so only the cables say that {} the planned {}",
                            counted(nodes.size(), "node") + (nodes.size() == 1 ? " has" : " have"),
                            nodes.size() == 1 ? "it is" : "they are", nodes.size() == 1 ? "one" : "ones");
            finding.next_step = "Run rdma-ndd on those hosts, and name unmanaged switches in a node name map";
        } else {
            finding.evidence = fmt::format("the plan has {} where the fabric has {}", quote(device_of(*rows[0].near)),
                                           quote(names.second));
        }
        add_lines(finding, rows);
        findings.push_back(std::move(finding));
    }
    return findings;
}

Findings replaced_nodes(const CheckInput& input) {
    Findings findings;
    for (const Replacement& each : input.fabric->replaced) {
        const NodeIndex node = *input.topology().find(each.is);
        if (input.topology().nodes[node].is_aggregation_node()) continue;
        findings.push_back({Severity::note,
                            {input.node(node)},
                            fmt::format("{} has replaced {}, in the same place and under the same name",
                                        describe_place(input.topology().nodes[node], std::nullopt, input.names()),
                                        to_string(each.was)),
                            "If that is meant, save the fabric again",
                            {End{.node_guid = each.was, .guid = each.was}, input.node(node)[0]}});
    }
    return findings;
}

Findings unexpected_rates(const CheckInput& input) {
    const Topology& topology = input.topology();
    std::map<std::pair<std::string, std::string>, std::vector<ExpectedRate>> groups;
    for (const ExpectedRate& each : expected_rates(*input.fabric)) {
        const LinkRate rate = topology.port(each.at).rate;
        if (!each.rate.admits(rate)) groups[{each.rate.text(), to_string(rate)}].push_back(each);
    }
    const PlannedCables planned(input.fabric->plans);
    Findings findings;
    for (const auto& [texts, cables] : groups) {
        const PlannedRate wanted = cables[0].rate;
        const LinkRate rate = topology.port(cables[0].at).rate;
        const bool is_slow = wanted.is_above(rate);
        const std::size_t together = cables.size() > 3 ? cables.size() : 1;  // then they have one cause
        for (std::size_t first = 0; first < cables.size(); first += together) {
            Finding finding{is_slow ? Severity::warning : Severity::note,
                            {},
                            fmt::format("{} at {}, not at the expected {}",
                                        together == 1 ? "it runs" : fmt::format("{} cables run", together),
                                        texts.second, texts.first),
                            is_slow ? "Check the cable's type and what both ends have enabled; then reseat it"
                                    : "Correct the plan, or save the fabric again",
                            {wanted.parts, rate}};
            if (wanted.parts == LinkRate{}) finding.facts = {std::uint64_t{wanted.gbps}, rate, "Gb/s"};
            if (together > 1) finding.subject = texts.first + texts.second;
            for (const ExpectedRate& each : std::span(cables).subspan(first, together))
                finding.places.push_back(input.cable(each.at));
            planned.cite(finding);
            findings.push_back(std::move(finding));
        }
    }
    return findings;
}

}  // namespace diag
