#include "ibcollect/service.hpp"

#include "analysis/derive.hpp"
#include "cli/advice.hpp"
#include "cli/check_options.hpp"
#include "cli/verdict.hpp"
#include "host/machine.hpp"
#include "render/html_page.hpp"
#include "workflows/host_survey.hpp"

namespace diag::cli {

Service::Service(Tool& tool)
    : tool_(tool),
      reload_every_(std::max(std::chrono::ceil<seconds>(*tool.args.duration("interval")), seconds(2))),
      server_(*tool.args.value("listen"), {{"/", {"text/html; charset=utf-8"}},
                                           {"/findings.json", {"application/json"}},
                                           {"/metrics", {"text/plain; version=0.0.4; charset=utf-8"}}}) {
    for (const char* shared : {"acks", "ber-limits"}) {
        if (const auto path = tool.args.value(shared)) checks_.add_default(shared, *path);
    }
    add_checks_file(tool, "checks", checks_);
    settings_ = check_settings(checks_);
}

const Diagnosis& Service::examine(const Sample& sample, const std::vector<Vanished>& vanished, const Topology* topology,
                                  const PortSelector* ports, const CableSurvey* cables) {
    snapshot_ = {.host_name = host_name(),
                 .time = sample.time,
                 .names = tool_.names(),
                 .host_pattern = checks_.value("host-pattern").value_or(tool_.config().host_pattern)};
    if (topology != nullptr) snapshot_.fabrics.push_back({*topology});
    if (cables != nullptr) snapshot_.cables = *cables;
    if (ports != nullptr) {
        if (auto host = survey_host(tool_.sysfs(), *ports)) snapshot_.host = std::move(*host);
    }

    builder_.add_sample(snapshot_, sample);
    note_ports_without_counters(snapshot_, sample);
    note_vanished(snapshot_, vanished);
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
    server_.publish("/", spool_of(html_page(snapshot_, diagnosis_, summary_of(snapshot_, diagnosis_), reload_every_)));
    server_.publish("/findings.json", spool_of(to_json(envelope + record_of(snapshot_, diagnosis_))));
    snapshot_ = {};
}

}  // namespace diag::cli
