#include "checks/acknowledgement.hpp"

#include <cmath>

#include "core/archive.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace diag {

constexpr void describe(auto& field, Type<CableOfAcknowledgement::End> /*type*/) {
    field("node_guid", &CableOfAcknowledgement::End::node_guid);
    field("port", &CableOfAcknowledgement::End::port);
    field("name", &CableOfAcknowledgement::End::name);
}

constexpr void describe(auto& field, Type<CableOfAcknowledgement> /*type*/) {
    field("ends", &CableOfAcknowledgement::ends);
}

constexpr void describe(auto& field, Type<Acknowledgement> /*type*/) {
    field("id", &Acknowledgement::id);
    field.inlined(&Acknowledgement::set_aside);
    field("evidence", &Acknowledgement::evidence);
    field("severity", &Acknowledgement::severity);
    field("places", &Acknowledgement::places);
    field("shortfall", &Acknowledgement::shortfall);
    field("amount", &Acknowledgement::amount);
    field("per_second", &Acknowledgement::per_second);
    field("counters", &Acknowledgement::counters);
    field("cables", &Acknowledgement::cables);
    field("cables_lack_links", &Acknowledgement::cables_lack_links);
    field("checks", &Acknowledgement::checks);
}

namespace {

constexpr std::string_view format_name = "fabric-diags acknowledgements 1";

std::optional<double> number_in(const std::optional<Measure>& measure) {
    if (!measure) return std::nullopt;
    if (const auto* rate = std::get_if<LinkRate>(&*measure)) return rate->data_gbps();
    if (const auto* whole = std::get_if<std::uint64_t>(&*measure)) return static_cast<double>(*whole);
    const auto* real = std::get_if<double>(&*measure);
    return real == nullptr ? std::nullopt : std::optional(*real);
}

using Cable = CableOfAcknowledgement;

bool shares_an_end(const Cable& cable, const Place& place) {
    return std::ranges::any_of(cable.ends, [&](const Cable::End& known) {
        return std::ranges::any_of(
            place, [&](const End& end) { return end.node_guid == known.node_guid && end.port == known.port; });
    });
}

bool is_trouble_at(const Finding& finding, const std::vector<Cable>& cables) {
    return finding.severity != Severity::note && std::ranges::any_of(cables, [&](const Cable& cable) {
               return std::ranges::any_of(finding.places,
                                          [&](const Place& place) { return shares_an_end(cable, place); });
           });
}

std::vector<Cable> cables_of(const Finding& finding) {
    std::vector<Cable> cables;
    for (const Place& place : finding.places) {
        Cable cable;
        for (const End& end : place) {
            if (end.node_guid && end.port) cable.ends.push_back({end.node_guid, *end.port, end.name});
        }
        if (!cable.ends.empty()) cables.push_back(std::move(cable));
    }
    return cables;
}

bool has_a_link(const Cable& cable, const Snapshot& snapshot) {
    return std::ranges::any_of(snapshot.fabrics, [&](const FabricSnapshot& fabric) {
        return std::ranges::any_of(cable.ends, [&](const Cable::End& end) {
            const auto node = fabric.topology.find(end.node_guid);
            return node && end.port <= fabric.topology.nodes[*node].port_count() &&
                   fabric.topology.port({*node, end.port}).is_linked();
        });
    });
}

// The acknowledged cables that still have no link, each once.
class KnownLosses {
public:
    KnownLosses(const std::vector<Acknowledgement>& all, const Snapshot& snapshot) : namer_(snapshot.host_pattern) {
        std::set<std::pair<Guid, PortNumber>> seen;
        for (const Acknowledgement& each : all) {
            for (const Cable& cable : each.cables) {
                if (!each.cables_lack_links || has_a_link(cable, snapshot)) continue;

                bool is_new = true;
                for (const Cable::End& end : cable.ends)
                    is_new = seen.emplace(end.node_guid, end.port).second && is_new;
                if (is_new) losses_.push_back({&cable, &each});
            }
        }
    }

    // One of those that together explain all of the finding. Null if they do not.
    [[nodiscard]] const Acknowledgement* explanation_of(const Finding& finding) const {
        const Acknowledgement* found = nullptr;
        const auto count = [&](const auto& is_one) {
            return count_of(losses_, [&](const Loss& loss) {
                if (is_one(*loss.cable)) found = loss.by;
                return is_one(*loss.cable);
            });
        };

        for (const Shortage& shortage : finding.shortages) {
            if (count([&](const Cable& cable) { return ends_at(cable, shortage.at); }) < shortage.cables)
                return nullptr;
        }
        for (const Place& place : finding.places) {
            if (finding.places_lack_links && place.size() > 1 &&
                count([&](const Cable& cable) { return shares_an_end(cable, place); }) == 0)
                return nullptr;
        }
        return found;
    }

private:
    struct Loss {
        const Cable* cable;
        const Acknowledgement* by;
    };

    [[nodiscard]] bool ends_at(const Cable& cable, const End& node) const {
        return std::ranges::any_of(cable.ends, [&](const Cable::End& end) {
            return node.node_guid ? end.node_guid == node.node_guid
                                  : equals_any_case(namer_.host_in(end.name), node.name);
        });
    }

    HostNamer namer_;
    std::vector<Loss> losses_;
};

}  // namespace

Acknowledgement Acknowledgement::of(const Finding& finding, SetAside set_aside, const Findings& all) {
    Acknowledgement made{finding.id, std::move(set_aside), finding.evidence, finding.severity, finding.places.size()};
    made.cables = cables_of(finding);
    made.cables_lack_links = finding.places_lack_links;
    for (const Finding& other : all) {
        if (is_trouble_at(other, made.cables)) made.checks.emplace_back(other.check);
    }

    const auto expected = number_in(finding.facts.expected);
    const auto actual = number_in(finding.facts.actual);
    if (expected && actual) made.shortfall = std::abs(*expected - *actual);
    if (finding.facts.counts.empty()) return made;

    for (const Count& count : finding.facts.counts)
        made.counters.push_back(count.counter + " at " + identity_of(count.at));
    const Count& most = finding.facts.counts[0];
    made.amount = static_cast<double>(most.amount);
    if (most.interval_seconds > 0) made.per_second = *made.amount / *most.interval_seconds;
    return made;
}

bool Acknowledgement::is_outgrown_by(const Finding& finding) const {
    const Acknowledgement now = of(finding, {});
    const bool counts_more = amount && now.amount > 4 * *amount && (!per_second || now.per_second > 4 * *per_second);

    // One of an earlier release names no counters.
    const auto is_new = [&](const std::string& counter) { return std::ranges::count(counters, counter) == 0; };
    const bool counts_others = !counters.empty() && std::ranges::any_of(now.counters, is_new);

    return now.severity > severity || now.places > places || (shortfall && now.shortfall > *shortfall) || counts_more ||
           counts_others;
}

void acknowledge(Diagnosis& diagnosis, const Snapshot& snapshot, const std::vector<Acknowledgement>& all) {
    if (all.empty()) return;

    const KnownLosses losses(all, snapshot);
    std::vector<const Acknowledgement*> covers;  // one for each finding
    for (const Finding& finding : diagnosis.findings) {
        const auto own = std::ranges::find_if(
            all, [&](const Acknowledgement& each) { return each.id == finding.id && !each.is_outgrown_by(finding); });
        covers.push_back(own == all.end() ? losses.explanation_of(finding) : &*own);
    }

    const auto has_new_trouble = [&](const Acknowledgement& each) {
        for (std::size_t at = 0; at < covers.size(); ++at) {
            const Finding& other = diagnosis.findings[at];
            if (covers[at] == nullptr && std::ranges::count(each.checks, other.check) == 0 &&
                is_trouble_at(other, each.cables))
                return true;
        }
        return false;
    };

    // A cable without a link cannot get worse.
    for (std::size_t at = 0; at < covers.size(); ++at) {
        if (covers[at] != nullptr && (covers[at]->cables_lack_links || !has_new_trouble(*covers[at])))
            diagnosis.findings[at].acknowledged = covers[at]->set_aside;
    }
    std::ranges::stable_partition(diagnosis.findings, [](const Finding& finding) { return !finding.acknowledged; });
}

std::string to_acknowledgements_file(const std::vector<Acknowledgement>& all) {
    return to_json(Record{{"format", format_name}, {"acknowledgements", pack(all)}});
}

Result<std::vector<Acknowledgement>> parse_acknowledgements(std::string_view content, std::string_view file) {
    std::vector<Acknowledgement> all;
    const std::string text = normalize_text(content);
    if (trim(text).empty()) return all;
    const Result<void> read = capture([&] {
        const Value document = parse_json(text).or_throw();
        std::string format;
        unpack_field(document, "format", format);
        if (format != format_name)
            fail({Cause::bad_input, "it is no file of acknowledgements that this version knows"});
        unpack_field(document, "acknowledgements", all);
    });
    if (!read) return read.error().in(file);
    return all;
}

}  // namespace diag
