#include "ibcollect/service.hpp"

#include <malloc.h>

#include "analysis/derive.hpp"
#include "cli/advice.hpp"
#include "cli/check_options.hpp"
#include "cli/verdict.hpp"
#include "host/machine.hpp"
#include "workflows/host_survey.hpp"

namespace diag::cli {

namespace {

std::map<std::string, WebServer::Document> documents_with(LivePage& page) {
    std::map<std::string, WebServer::Document> documents = page.documents();
    documents.insert(
        {{"/findings.json", {"application/json"}}, {"/metrics", {"text/plain; version=0.0.4; charset=utf-8"}}});
    return documents;
}

}  // namespace

Service::Service(Tool& tool) : tool_(tool), server_(*tool.args.value("listen"), documents_with(page_)) { configure(); }

void Service::configure() {
    CommandLine checks;
    for (const char* shared : {"acks", "ledger", "ber-limits", "since"}) {
        if (const auto value = tool_.args.value(shared)) checks.add_default(shared, *value);
    }
    add_checks_file(tool_, "checks", checks);
    checks.add_default("since", "24h");
    checks.add_default("host-pattern", tool_.config().host_pattern);

    parse_moment(*checks.value("since"), wall_now()).or_throw();
    static_cast<void>(HostNamer(*checks.value("host-pattern")));
    settings_ = check_settings(checks);
    checks_ = std::move(checks);

    past_good_until_ = {};
}

WallTime Service::window_start() const { return parse_moment(*checks_.value("since"), wall_now()).or_throw(); }

// With an hour more, for the sample that traffic is measured from.
Retention Service::retention() const {
    const milliseconds age = std::max<milliseconds>(wall_now() - window_start(), {}) + std::chrono::hours(1);
    return {age, age};
}

// Without news it is read again only now and then, since all that changes is the window and the averages.
Result<void> Service::look_back(const Input& input) {
    if (!input.storage.is_open()) {
        past_ = {};
        return input.booked.stored;
    }

    const Instant start = Clock::now();
    if (!input.booked.has_news && start < past_good_until_) return {};

    std::vector<const PortSample*> present;
    for (const PortSample& port : input.sample.ports) present.push_back(&port);

    return capture([&] {
        const WallTime since = window_start();
        const milliseconds span = wall_now() - since;
        History history = input.storage.recorder().history({.since = since}).or_throw();
        past_ = read_past(history, span, present, !input.sample.subnets.empty()).or_throw();
        changes_ = events_of(history.changes().or_throw());

        // Such a store has few samples, but all errors.
        if (!input.storage.has_history()) {
            past_.coverage.covered_seconds = std::chrono::duration<double>(history.duration()).count();
            past_.coverage.short_ports = 0;
        }
        past_good_until_ = Clock::now() + std::min<Duration>(100 * (Clock::now() - start), seconds(300));
    });
}

const Diagnosis& Service::examine(const Input& input) {
    // Before the snapshot is built, so that the two do not need their memory at one time.
    const Result<void> looked_back = look_back(input);
    malloc_trim(0);

    const Sample& sample = input.sample;
    snapshot_ = {.host_name = host_name(),
                 .time = sample.time,
                 .names = input.names,
                 .host_pattern = *checks_.value("host-pattern")};
    for (const SubnetWatch& watch : input.sampler.watches()) {
        if (!watch.is_in(sample)) continue;

        FabricSnapshot& fabric = snapshot_.fabrics.emplace_back(watch.snapshot());
        if (input.sampler.watches().size() > 1) fabric.name = input.booked.fabric_names[watch.index()];
    }
    if (input.cables != nullptr) snapshot_.cables = *input.cables;
    if (input.local_ports != nullptr) {
        if (auto host = survey_host(tool_.sysfs(), *input.local_ports, input.sampler.ports_in_use()))
            snapshot_.host = std::move(*host);
    }

    Past past = past_;
    if (!input.booked.stored) {
        for (const auto& [port, growth] : input.booked.growth) past.add(sample.ports[port], growth);
    }

    builder_.add_sample(snapshot_, sample, past.activity.size());
    note_ports_without_counters(snapshot_, sample);
    note_vanished(snapshot_, input.booked.vanished);
    note_lost_managers(snapshot_, past.lost_managers);
    snapshot_.isolations = input.isolations;
    vanished_cables_ = cables_in(input.booked.vanished);

    // On a network file system there is no write-ahead log, so a reader would hold up the writer.
    readable_history_ = input.storage.has_history() ? input.storage.path_beside("") : "";
    if (!readable_history_.empty() && is_on_a_network(readable_history_)) readable_history_.clear();

    std::ranges::move(past.activity, std::back_inserter(snapshot_.activity));
    snapshot_.history = past.coverage;
    if (!looked_back)
        snapshot_.gaps.push_back({Problem::Part::discovery, looked_back.error().in("earlier errors cannot be seen")});

    derive(snapshot_).or_throw();
    return diagnosis_ = judge(snapshot_, settings_, checks_, tool_.log);
}

void Service::publish_metrics(const MetricsInput& input) {
    SpoolWriter spool;
    MetricWriter metrics([&](std::string_view text) { spool.write(text); });
    write_metrics(metrics, input);
    server_.publish("/metrics", spool.finish());
}

void Service::publish_findings() {
    const Record envelope{
        {"schema", json_schema},
        {"tool", "ibcollect"},
        {"complete", diagnosis_.unknowns.empty()},
        {"errors", Value::list_of(diagnosis_.unknowns,
                                  [](const Problem& gap) { return diag::record_of(in_tool_words(gap.error)); })},
        {"time", snapshot_.time}};

    const milliseconds interval = *tool_.args.duration("interval");
    page_.publish(server_,
                  {.snapshot = snapshot_,
                   .diagnosis = diagnosis_,
                   .summary = summary_of(snapshot_, diagnosis_),
                   .source = "Read by ibcollect on " + snapshot_.host_name,
                   .earlier_cables = std::exchange(vanished_cables_, {}),
                   .events = changes_,
                   .live = PageInput::Live{interval, wall_now() - snapshot_.time, !readable_history_.empty()}},
                  {readable_history_, window_start(), interval});

    server_.publish("/findings.json", spool_of(to_json(envelope + record_of(snapshot_, diagnosis_))));
    snapshot_ = {};
}

}  // namespace diag::cli
