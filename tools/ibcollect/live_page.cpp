#include "ibcollect/live_page.hpp"

#include "render/page/html_page.hpp"
#include "render/page/part_rows.hpp"

namespace diag::cli {
namespace {

constexpr const char* json_type = "application/json";
constexpr std::size_t most_finding_events = 200;

PageEvent start_of(const Finding& finding, WallTime time) {
    PageEvent event{time,
                    "finding",
                    fmt::format("{} {}: {}", name_of(finding.severity), finding.check, finding.evidence),
                    {},
                    finding.id};
    for (const End& end : finding.places.empty() ? Place() : finding.places[0]) {
        if (end.port) event.ports.push_back({"", end.device, end.guid, *end.port});
    }
    return event;
}

}  // namespace

LivePage::LivePage() {
    const PageFrame frame = page_frame(true);
    frame_ = {spool_of(frame.before_base), spool_of(frame.before_update), spool_of(frame.end)};
}

std::shared_ptr<const Spool> LivePage::whole_page(const std::shared_ptr<const Spool>& base,
                                                  const std::shared_ptr<const Spool>& update) const {
    return joined({frame_.before_base, base, frame_.before_update, update, frame_.end});
}

std::map<std::string, WebServer::Document> LivePage::documents() {
    return {{"/", {"text/html; charset=utf-8", whole_page(spool_of("null"), spool_of("null"))}},
            {"/page/base.json", {json_type}},
            {"/page/update.json", {json_type}},
            {"/page/pulse.json", {json_type, {}, [this](std::string_view) { return pulse(); }}},
            {"/page/history.json", {json_type, {}, [this](std::string_view ports) { return plots_.answer(ports); }}}};
}

// With our own clock, by which the page tells a sample's age.
std::string LivePage::pulse() const {
    return page_json(Record{{"now", wall_now()}, {"time", unless_zero(published_.load())}});
}

void LivePage::follow_findings(const Diagnosis& diagnosis, WallTime time) {
    const bool is_the_start = published_.load() == WallTime();
    std::map<std::string, PageInput::FirstSeen> first_seen;
    std::map<std::string, PageEvent> reported;
    for (const Finding& finding : diagnosis.findings) {
        first_seen.emplace(finding.id, first_seen_.insert({finding.id, {time, is_the_start}}).first->second);
        if (finding.severity == Severity::note) continue;

        if (reported.insert(reported_.extract(finding.id)).inserted || reported.contains(finding.id)) continue;
        reported.emplace(finding.id, start_of(finding, time));
        if (!is_the_start) events_.push_back(reported.at(finding.id));
    }

    // It may only be out of sight, so this does not call it mended.
    for (const auto& [id, start] : reported_)
        events_.push_back({time, "finding gone", "No longer reported: " + start.text, start.ports, id});

    while (events_.size() > most_finding_events) events_.pop_front();
    first_seen_ = std::move(first_seen);
    reported_ = std::move(reported);
}

void LivePage::publish(WebServer& server, PageInput input, HistoryPlots::Source history) {
    const WallTime time = input.snapshot.time;
    follow_findings(input.diagnosis, time);
    input.first_seen = first_seen_;
    input.events.insert(input.events.end(), events_.begin(), events_.end());

    const PageContent content = page_content(std::move(input));
    std::optional<std::string> update = base_.update_to(content);
    if (!update) {
        base_ = PageBase(content);
        SpoolWriter text;
        base_.write(content, [&](std::string_view piece) { text.write(piece); });
        base_text_ = text.finish();
        server.publish("/page/base.json", base_text_);
        update = base_.update_to(content);
    }

    const auto update_text = spool_of(*update);
    plots_.set_source(std::move(history));
    server.publish("/page/update.json", update_text);
    server.publish("/", whole_page(base_text_, update_text));
    published_ = time;
}

}  // namespace diag::cli
