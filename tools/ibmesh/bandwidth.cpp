// The bandwidth test in its forms: this host alone, with peers, as one host of a job, as a responder, and on paper.
#include "core/text.hpp"
#include "ibmesh/modes.hpp"
#include "ibmesh/report.hpp"
#include "workflows/burn_in.hpp"
#include "workflows/load/load_survey.hpp"

namespace diag::cli {
namespace {

std::string token_in(const std::string& path) {
    constexpr std::size_t least_length = 8, most_length = 1024;

    std::string token(trim(normalize_text(read_file(path, mebibyte).or_throw())));
    if (token.size() < least_length || token.size() > most_length)
        fail({Cause::bad_input,
              fmt::format("{}: a token needs from {} to {} characters", path, least_length, most_length)});
    return token;
}

LoadOptions load_options(const CommandLine& args, const MeshOptions& common) {
    LoadOptions options{.connections = args.number("connections", 1, max_connections),
                        .port = common.udp_port,
                        .wait = common.wait,
                        .gather = common.gather,
                        .least_gbps = least_gbps(args)};
    if (const auto path = args.value("token-file")) options.token = token_in(*path);
    if (!args.has("serve") || !common.peers.empty()) options.burn_in = args.duration("for");

    // A long burn-in should not spend its time between two pairs.
    const milliseconds usual =
        std::clamp<milliseconds>(options.burn_in.value_or(milliseconds()) / 1000, options.duration, seconds(10));
    options.duration = args.duration("duration").value_or(usual);
    if (options.duration > max_load_duration)
        fail({Cause::usage, "--duration is at most 60s", "For a longer test, give --for"});
    return options;
}

LoadPlan plan_for(const std::vector<std::string>& hosts, const MeshOptions& options, const FabricRoutes* routes) {
    return routes == nullptr ? plan_by_hosts(hosts, options.sample) : plan_by_routes(hosts, *routes);
}

std::vector<std::string> coverage_notes(const LoadPlan& plan, const FabricRoutes* routes) {
    constexpr std::size_t most_named = 5;
    if (routes == nullptr) return {};

    std::vector<std::string> notes{fmt::format("The pairs load {} of the {} cables between switches",
                                               plan.cable_count - plan.uncovered.size(), plan.cable_count)};
    for (const PortRef at : std::span(plan.uncovered).first(std::min(plan.uncovered.size(), most_named)))
        notes.push_back("Not loaded: " + routes->cable_name(at));
    return notes;
}

void print_plan(Tool& tool, const MeshOptions& options, const MeshKnowledge& knowledge) {
    const FabricRoutes* routes = knowledge.context.routes;
    if (options.peers.empty() && routes == nullptr) fail({Cause::usage, "--dry-run needs the job's hosts"});

    const LoadPlan plan = plan_for(options.peers.empty() ? routes->hosts().names() : options.peers, options, routes);
    const auto end_record = [&](const PlannedEnd& end) {
        return Record{{"host", plan.hosts[end.host]}, {"guid", unless_zero(end.guid)}};
    };
    const auto pair_record = [&](const PlannedPair& pair) {
        return Record{{"from", end_record(pair.first)}, {"to", end_record(pair.second)}};
    };
    const auto end_text = [&](const PlannedEnd& end) {
        return printable(end.port ? routes->node_name(end.port->node) : plan.hosts[end.host]);
    };

    for (const Error& error : plan.errors) tool.report(error);
    tool.add("rounds",
             Value::list_of(plan.rounds, [&](const auto& round) { return Value::list_of(round, pair_record); }));
    for (std::size_t round = 0; round < plan.rounds.size(); ++round) {
        for (const PlannedPair& pair : plan.rounds[round])
            tool.print("Round {}: {} <-> {}\n", round + 1, end_text(pair.first), end_text(pair.second));
    }

    for (const std::string& note : knowledge.notes) tool.print("{}.\n", note);
    tool.print("{} in {}.\n", counted(plan.hosts.size(), "host"), counted(plan.rounds.size(), "round"));
    if (routes == nullptr) return;

    tool.print("{}.\n", coverage_notes(plan, routes)[0]);
    for (const PortRef at : plan.uncovered) tool.print("Not loaded: {}\n", printable(routes->cable_name(at)));
    tool.add("cables", plan.cable_count);
    tool.add("uncovered", Value::list_of(plan.uncovered, [&](PortRef at) { return fabric_place(*routes, at); }));
}

// Those of a job's hosts that will call this one: a large job's names are too many to look up on every host.
std::vector<std::string> callers_in(const LoadPlan& plan, const std::string& own) {
    std::set<std::string> callers;
    for (const auto& round : plan.rounds) {
        for (const PlannedPair& pair : round) {
            if (plan.hosts[pair.second.host] == own) callers.insert(plan.hosts[pair.first.host]);
        }
    }
    return {callers.begin(), callers.end()};
}

class BandwidthRun {
public:
    BandwidthRun(Tool& tool, const MeshOptions& common, const MeshKnowledge& knowledge)
        : tool_(tool),
          common_(common),
          knowledge_(knowledge),
          options_(load_options(tool.args, common)),
          rails_(find_rails(tool.sysfs(), rail_choice(tool.args)).or_throw()),
          peers_(common.peers),
          host_(rails_.all, take_own_name()) {}

    void run() {
        tool_.add("host", common_.host);
        const bool serves = tool_.args.has("serve");
        if (serves && common_.peers.empty()) return only_serve();
        if (peers_.empty() && serves) fail({Cause::usage, "the only peer is this host itself"});

        const FabricRoutes* routes = knowledge_.context.routes;
        const bool is_in_a_job = serves && peers_.size() < common_.peers.size();
        if (is_in_a_job) plan_ = plan_for(common_.peers, common_, routes);
        if (serves) start_serving(plan_ ? callers_in(*plan_, host_.name) : peers_);

        tool_.print("Loading {} with RDMA writes, for {:g} s in each direction of a pair.\n",
                    counted(rails_.all.size(), "rail"), std::chrono::duration<double>(options_.duration).count());
        if (Tool::flush()) report_mesh(tool_, measure(), knowledge_, false);
    }

private:
    // As the list has it, so that all hosts know it by one name.
    std::string take_own_name() {
        const auto is_own = [&](const std::string& peer) { return is_this_host(peer, common_.host, rails_.all); };
        const auto own = std::ranges::find_if(peers_, is_own);
        std::string name = own == peers_.end() ? common_.host : *own;

        std::erase_if(peers_, is_own);
        return name;
    }

    void start_serving(const std::vector<std::string>& callers) {
        ResponderOptions responder = responder_options(tool_.args, common_);
        responder.friends.merge(addresses_of_peers(callers));
        server_.emplace(host_, LoadAccess{responder.friends, options_.token}, options_.port);

        // It tells callers how many routers lie between, and without it slow connections are only not traced.
        std::vector<Rail> roce;
        std::ranges::copy_if(rails_.all, std::back_inserter(roce), &Rail::is_roce);
        if (!roce.empty()) static_cast<void>(capture([&] { responder_.emplace(roce, responder); }));
    }

    void only_serve() {
        StopSignals signals;
        start_serving({});
        for (const Error& error : rails_.errors) tool_.report(error);

        serve_for_a_time(tool_, signals, rails_.all.size(), options_.port);
        tool_.print("Answered {}.\n", counted(server_->pairs_served(), "pair"));
        tool_.add("pairs_served", server_->pairs_served());
    }

    Mesh measure() {
        // One host of a job reads the switches' counters for all.
        std::optional<BurnIn> burn_in;
        const PortAccess access = tool_.access();
        const bool reads_fabric =
            !peers_.empty() && !rails_.all[0].is_roce() && (!plan_ || plan_->hosts[0] == host_.name);
        if (options_.burn_in) burn_in.emplace(access, tool_.names(), rails_.all, host_.name, reads_fabric);

        Mesh mesh{.errors = rails_.errors};
        if (plan_) {
            mesh.add(survey_bandwidth_in_job(*plan_, host_, *server_, options_));
            mesh.add({.errors = plan_->hosts[0] == host_.name ? plan_->errors : std::vector<Error>(),
                      .notes = coverage_notes(*plan_, knowledge_.context.routes)});
        } else {
            mesh.add(peers_.empty() ? survey_own_bandwidth(host_, options_)
                                    : survey_bandwidth_to(peers_, host_, options_));
        }

        if (burn_in) burn_in->add_links(mesh);
        if (burn_in && rails_.all[0].is_roce())
            mesh.notes.emplace_back("The counters of the Ethernet switches were not read");
        return mesh;
    }

    Tool& tool_;
    const MeshOptions& common_;
    const MeshKnowledge& knowledge_;
    LoadOptions options_;
    Rails rails_;
    std::vector<std::string> peers_;  // without this host
    LoadHost host_;
    std::optional<LoadPlan> plan_;
    std::optional<LoadServer> server_;
    std::optional<BackgroundResponder> responder_;
};

}  // namespace

void test_bandwidth(Tool& tool, const MeshKnowledge& knowledge) {
    const MeshOptions common = probe_options(tool.args);
    if (tool.args.has("dry-run")) return print_plan(tool, common, knowledge);
    BandwidthRun(tool, common, knowledge).run();
}

}  // namespace diag::cli
