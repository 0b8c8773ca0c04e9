// Probing once, as one host of a job, or for ever; and answering.
#include "cli/web_server.hpp"
#include "core/text.hpp"
#include "ibmesh/modes.hpp"
#include "ibmesh/report.hpp"

namespace diag::cli {
namespace {

constexpr milliseconds serving_step{100};

void only_serve(Tool& tool, const Rails& rails, const MeshOptions& options) {
    StopSignals signals;
    BackgroundResponder responder(rails.all, responder_options(tool.args, options));
    for (const auto* errors : {&rails.errors, &responder.errors()}) {
        for (const Error& error : *errors) tool.report(error);
    }

    serve_for_a_time(tool, signals, rails.all.size(), options.udp_port);
    const std::uint64_t probes = responder.stop();
    tool.print("Answered {}.\n", counted(probes, "probe"));
    tool.add("probes_answered", probes);
}

// If the responder cannot start, the host probes anyway, and reports why.
std::unique_ptr<BackgroundResponder> start_responder(Tool& tool, const Rails& rails, const MeshOptions& options,
                                                     std::vector<Error>& errors) {
    if (!tool.args.has("serve")) return nullptr;

    auto started = capture(
        [&] { return std::make_unique<BackgroundResponder>(rails.all, responder_options(tool.args, options)); });
    errors = started ? (*started)->errors() : std::vector{started.error()};
    return started ? std::move(*started) : nullptr;
}

Mesh probe_once(Tool& tool, const Rails& rails, const MeshOptions& options) {
    const Instant end = serving_end(tool.args);
    Mesh mesh;
    const auto responder = start_responder(tool, rails, options, mesh.errors);
    mesh.add({.errors = rails.errors});
    mesh.add(survey_mesh(rails.all, options).or_throw());
    if (!responder) return mesh;

    // There is no controller, so a host takes the others to be done once they stop probing it.
    const Duration linger = *options.gather + 2 * options.wait;
    while (Clock::now() < std::min(end, responder->last_call() + linger)) std::this_thread::sleep_for(serving_step);

    if (const auto stopped = capture([&] { return responder->stop(); }); !stopped)
        mesh.errors.push_back(stopped.error());
    return mesh;
}

bool are_same_rails(const Rails& one, const Rails& other) {
    return std::ranges::equal(one.all, other.all, [](const Rail& first, const Rail& second) {
        return first.port.device == second.port.device && first.is_active() == second.is_active() &&
               std::ranges::equal(first.gids, second.gids, [](const GidEntry& a, const GidEntry& b) {
                   return a.index == b.index && a.gid == b.gid;
               });
    });
}

void probe_for_ever(Tool& tool, Rails rails, const MeshOptions& options, const MeshKnowledge& knowledge) {
    const milliseconds interval = *tool.args.duration("interval");
    StopSignals signals;
    std::optional<WebServer> server;
    if (const auto where = tool.args.value("listen"))
        server.emplace(*where, std::map<std::string, WebServer::Document>{
                                   {"/metrics", {"text/plain; version=0.0.4; charset=utf-8"}}});

    std::vector<Error> serving_errors;
    auto responder = start_responder(tool, rails, options, serving_errors);
    std::vector<MeshPair> before;

    for (Instant next = Clock::now(); signals.wait_until(next); next = std::max(next + interval, Clock::now())) {
        Mesh mesh;
        const auto probed = capture([&] {
            // Ports and their addresses come and go.
            Rails now = find_rails(tool.sysfs(), rail_choice(tool.args)).or_throw();
            if (!responder || !are_same_rails(rails, now)) {
                responder.reset();
                responder = start_responder(tool, now, options, serving_errors);
            }

            rails = std::move(now);
            mesh = survey_mesh(rails.all, options).or_throw();
        });
        mesh.add({.errors = probed ? rails.errors : std::vector{probed.error()}});
        mesh.add({.errors = serving_errors});
        for (const Error& error : mesh.errors) tool.log.notice(in_tool_words(error).text());

        keep_unrefuted_faults(mesh.pairs, before);
        const std::vector<Suspect> suspects = judge_mesh(mesh, knowledge.context);
        const std::string metrics = metrics_text(mesh, suspects);
        before = std::move(mesh.pairs);

        if (server) server->publish("/metrics", spool_of(metrics));
        if (const auto path = tool.args.value("textfile")) {
            if (const auto written = write_for_others(*path, metrics); !written)
                tool.log.notice(written.error().text());
        }
    }
}

}  // namespace

BackgroundResponder::BackgroundResponder(const std::vector<Rail>& rails, const ResponderOptions& options)
    : responder_(rails, options), thread_([this](const std::stop_token& token) {
          outcome_ = capture([&] {
              while (!token.stop_requested()) {
                  if (responder_.serve_until(Clock::now() + serving_step)) last_call_ = Clock::now();
              }
          });
      }) {}

std::uint64_t BackgroundResponder::stop() {
    thread_.request_stop();
    thread_.join();
    outcome_.or_throw();
    return responder_.probes();
}

Instant serving_end(const CommandLine& args) { return Clock::now() + args.duration("for").value_or(seconds(600)); }

void serve_for_a_time(Tool& tool, StopSignals& signals, std::size_t rail_count, std::uint16_t port) {
    const Instant end = serving_end(tool.args);
    tool.print("Answering on {} port {} and {} until {}.\n", tool.args.has("bandwidth") ? "TCP and UDP" : "UDP", port,
               counted(rail_count, "rail"),
               to_local_string(wall_now() + std::chrono::duration_cast<milliseconds>(end - Clock::now())));
    if (Tool::flush()) signals.wait_until(end);
}

void probe_peers(Tool& tool, const MeshKnowledge& knowledge) {
    const MeshOptions options = probe_options(tool.args);
    const Rails rails = find_rails(tool.sysfs(), rail_choice(tool.args)).or_throw();
    if (tool.args.has("interval")) return probe_for_ever(tool, rails, options, knowledge);

    tool.add("host", options.host);
    if (options.peers.empty()) return only_serve(tool, rails, options);

    const Rail& rail = rails.all[0];
    tool.add("traffic_class", rail.traffic_class);
    tool.add("service_level", rail.service_level);
    tool.add("max_packets_per_second", options.packets_per_second);
    tool.print("Probing from {} in traffic class {}, with at most {} packets a second.\n",
               counted(rails.all.size(), "rail"), rail.traffic_class, options.packets_per_second);
    if (Tool::flush()) report_mesh(tool, probe_once(tool, rails, options), knowledge, false);
}

}  // namespace diag::cli
