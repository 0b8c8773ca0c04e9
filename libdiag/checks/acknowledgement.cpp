#include "checks/acknowledgement.hpp"

#include <cmath>

#include "core/archive.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace diag {

constexpr void describe(auto& field, Type<Acknowledgement> /*type*/) {
    field("id", &Acknowledgement::id);
    field.inlined(&Acknowledgement::set_aside);
    field("evidence", &Acknowledgement::evidence);
    field("severity", &Acknowledgement::severity);
    field("places", &Acknowledgement::places);
    field("shortfall", &Acknowledgement::shortfall);
    field("amount", &Acknowledgement::amount);
    field("per_second", &Acknowledgement::per_second);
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

}  // namespace

Acknowledgement Acknowledgement::of(const Finding& finding, SetAside set_aside) {
    Acknowledgement made{finding.id, std::move(set_aside), finding.evidence, finding.severity, finding.places.size()};
    const auto expected = number_in(finding.facts.expected);
    const auto actual = number_in(finding.facts.actual);
    if (expected && actual) made.shortfall = std::abs(*expected - *actual);
    if (finding.facts.counts.empty()) return made;
    const Count& count = finding.facts.counts[0];
    made.amount = static_cast<double>(count.amount);
    if (count.interval_seconds > 0) made.per_second = *made.amount / *count.interval_seconds;
    return made;
}

bool Acknowledgement::is_outgrown_by(const Finding& finding) const {
    const Acknowledgement now = of(finding, {});
    const bool counts_more = amount && now.amount > 4 * *amount && (!per_second || now.per_second > 4 * *per_second);
    return now.severity > severity || now.places > places || (shortfall && now.shortfall > *shortfall) || counts_more;
}

void acknowledge(Diagnosis& diagnosis, const std::vector<Acknowledgement>& all, WallTime now) {
    for (Finding& finding : diagnosis.findings) {
        for (const Acknowledgement& each : all) {
            if (each.id == finding.id && now < each.set_aside.until && !each.is_outgrown_by(finding))
                finding.acknowledged = each.set_aside;
        }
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
