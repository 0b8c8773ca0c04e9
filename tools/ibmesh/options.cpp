#include "ibmesh/options.hpp"

#include <charconv>

#include "analysis/derive.hpp"
#include "cli/host_options.hpp"
#include "cli/sweep_options.hpp"
#include "core/text.hpp"
#include "formats/mesh_files.hpp"
#include "formats/saved_snapshot.hpp"
#include "host/machine.hpp"
#include "workflows/expectations.hpp"
#include "workflows/fabric_survey.hpp"
#include "workflows/route_survey.hpp"

namespace diag::cli {
namespace {

template <class Number>
std::optional<Number> number_as(const CommandLine& args, std::string_view name, std::uint64_t least,
                                std::uint64_t most) {
    const auto number = args.number(name, least, most);
    return number ? std::optional(static_cast<Number>(*number)) : std::nullopt;
}

Snapshot read_live_routes(Tool& tool) {
    Session& session = tool.session(Purpose::subnet);
    Snapshot snapshot{.names = tool.names(), .host_pattern = host_pattern(tool)};
    snapshot.fabrics.push_back(session.run(survey_fabric(session, false)).or_throw());

    survey_routes(session, snapshot).or_throw();
    return snapshot;
}

}  // namespace

ToolSpec mesh_spec() {
    const Options own{
        {Option::ours, "Ca,C", "DEVICE", "use this local device instead of every rail (compute port); may be repeated"},
        {Option::ours, "Port,P", "N", "use only this port of each device"},
        {Option::ours, "serve", "", "answer other hosts' tests; if peers are named, test them as well"},
        {Option::ours, "for", "TIME",
         "with --bandwidth, burn in for this long; otherwise stop answering after this long (default: 10m)"},
        {Option::ours, "gather", "TIME",
         "with --serve and peers, wait this long for the other hosts to start (default: 10s)"},
        {Option::ours, "allow", "LIST",
         "with --serve, these hosts may learn this one's names, and with --bandwidth send load"},
        {Option::ours, "tell-names", "", "with --serve, tell this host's name and devices to anyone who asks"},
        {Option::ours, "merge", "",
         "combine the --json results of several hosts, or tables with from,to,gbps, into one report"},
        {Option::ours, "bandwidth", "",
         "load the links with RDMA writes instead of probing; without peers, test this host"},
        {Option::ours, "duration", "TIME", "with --bandwidth, write for this long in each direction (default: 500ms)"},
        {Option::ours, "connections", "N",
         "with --bandwidth, use N connections (default: 32 between hosts on RoCE, or else 4)"},
        {Option::ours, "min-gbps", "N", "call a pair slow below N Gb/s (default: 70% of its links' rate)"},
        {Option::ours, "token-file", "FILE",
         "with --bandwidth, send or accept the secret in FILE, in place of a list of hosts"},
        {Option::ours, "dry-run", "", "with --bandwidth, print a job's rounds, and send no load"},
        {Option::ours, "load-cache", "FILE", "choose and judge the pairs by the InfiniBand routes in this bundle"},
        {Option::ours, "routes", "", "the same, but read the routes from the live fabric"},
        {Option::ours, "html", "FILE", "also write the suspects, the matrix and the pairs as a page to sign off"},
        {Option::ours, "flows", "N",
         "probe each serving peer over N flows, which the switches spread over their paths (default: 64)"},
        {Option::ours, "count", "N", "send N small probes in each flow (default: 8)"},
        {Option::ours, "rate", "N", "send at most N probes a second (default: 2000)"},
        {Option::ours, "late", "TIME",
         "call a pair late if even its quickest probe takes this long (default: by the other pairs)"},
        {Option::ours, "sample", "N",
         "if this host is itself in the list of peers, test only N of the others (default: 8)"},
        {Option::ours, "tclass", "N", "send in this traffic class (default: the one that a job would use here)"},
        {Option::ours, "sl", "N", "the same for the service level"},
        {Option::ours, "gid-index", "N", "the same for the GID on RoCE"},
        {Option::ours, "pkey", "KEY", "with --bandwidth, the same for the partition on InfiniBand"},
        {Option::ours, "udp-port", "N",
         fmt::format("the UDP and TCP port on which 'ibmesh --serve' listens, on every host (default: {})",
                     default_mesh_port)},
        {Option::ours, "wait", "TIME", "count a probe as lost if no answer comes within this time (default: 3s)"},
        {Option::ours, "switch-names", "FILE",
         "name the switches by FILE, which has an address and a name on each line"},
        {Option::ours, "expect", "FILE",
         "compare each rail's switch port, from LLDP, with this cabling plan; may be repeated"},
        {Option::ours, "interval", "TIME", "keep running, and probe this often; it needs --listen or --textfile"},
        {Option::ours, "listen", "[ADDRESS:]PORT", "with --interval, serve the metrics over HTTP"},
        {Option::ours, "textfile", "FILE",
         "also write Prometheus metrics to FILE, for node_exporter's textfile collector"},
    };

    return {"ibmesh", "PEER... | --serve [PEER...] | --bandwidth [PEER...] | --merge [FILE...]",
            "Tests the paths and the bandwidth between hosts, and names the part at fault.", new_tool,
            own + load_routes_option() + host_options()};
}

void check_mesh_usage(const CommandLine& args) {
    const auto refuse = [](const std::string& message) { fail({Cause::usage, message}); };
    const auto need = [&](std::initializer_list<const char*> options, bool is_met, const char* what) {
        for (const char* option : options) {
            if (args.has(option) && !is_met) refuse(fmt::format("--{} needs {}", option, what));
        }
    };

    for (const auto& [one, other] : {std::pair{"merge", "serve"},
                                     {"merge", "bandwidth"},
                                     {"merge", "interval"},
                                     {"bandwidth", "interval"},
                                     {"bandwidth", "flows"},
                                     {"bandwidth", "count"},
                                     {"bandwidth", "rate"},
                                     {"bandwidth", "late"},
                                     {"routes", "load-cache"},
                                     {"interval", "json"},
                                     {"interval", "html"},
                                     {"interval", "for"}}) {
        if (args.has(one) && args.has(other)) refuse(fmt::format("--{} and --{} do not go together", one, other));
    }

    const bool loads = args.has("bandwidth");
    const bool has_peers = !args.operands.empty();
    need({"duration", "connections", "token-file", "dry-run", "pkey"}, loads, "--bandwidth");
    need({"min-gbps", "load-cache", "routes"}, loads || args.has("merge"), "--bandwidth or --merge");
    need({"html"}, loads || has_peers || args.has("merge"), "a peer, --bandwidth or --merge");
    need({"host-pattern"}, args.has("load-cache") || args.has("routes"), "--load-cache or --routes");
    need({"allow", "tell-names"}, args.has("serve"), "--serve");
    need({"listen"}, args.has("interval"), "--interval");
    need({"interval"}, has_peers && (args.has("listen") || args.has("textfile")), "peers, and --listen or --textfile");

    if (loads && args.has("serve") && !has_peers && !args.has("allow") && !args.has("token-file"))
        refuse("a responder takes load only from known hosts: give --allow or --token-file");
    if (!has_peers && !loads && !args.has("serve") && !args.has("merge"))
        refuse("name a peer, or give --serve, --bandwidth or --merge");
}

std::vector<std::string> peers_in(const std::vector<std::string>& operands) {
    std::vector<std::string> peers, lists;
    for (const std::string& operand : operands) {
        if (operand.starts_with('@') || operand.find(':') == std::string::npos) {
            lists.push_back(operand);
            continue;
        }
        for (const std::string_view word : split(operand, ',')) {
            if (!parse_gid(word)) fail({Cause::usage, quote(word) + " is no address, name or host list"});
            if (std::ranges::count(peers, word) == 0) peers.emplace_back(word);
        }
    }
    if (!lists.empty()) std::ranges::move(host_names(lists), std::back_inserter(peers));
    return peers;
}

std::set<IpAddress> addresses_of_peers(const std::vector<std::string>& peers) {
    std::set<IpAddress> addresses;
    for (const std::string& peer : peers)
        std::ranges::copy(addresses_of_name(peer), std::inserter(addresses, addresses.end()));
    return addresses;
}

MeshOptions probe_options(const CommandLine& args) {
    MeshOptions options{host_name(), peers_in(args.operands)};
    options.sample = args.number("sample", 2, 100'000).value_or(options.sample);
    options.flows = args.number("flows", 1, max_mesh_flows).value_or(options.flows);
    options.count = number_as<unsigned>(args, "count", 2, max_small_probes).value_or(options.count);
    options.packets_per_second = args.number("rate", 1, 100'000).value_or(options.packets_per_second);
    options.udp_port = number_as<std::uint16_t>(args, "udp-port", 1, 65535).value_or(options.udp_port);
    options.wait = args.duration("wait").value_or(options.wait);
    if (args.has("serve")) options.gather = args.duration("gather").value_or(seconds(10));
    return options;
}

ResponderOptions responder_options(const CommandLine& args, const MeshOptions& options) {
    return {options.host, options.udp_port, addresses_of_peers(peers_in(args.values("allow"))), args.has("tell-names")};
}

RailChoice rail_choice(const CommandLine& args) {
    return {args.values("Ca"),
            number_as<PortNumber>(args, "Port", 1, max_port_number),
            args.has("bandwidth"),
            number_as<std::uint8_t>(args, "tclass", 0, 255),
            number_as<std::uint8_t>(args, "sl", 0, 15),
            number_as<std::uint16_t>(args, "gid-index", 0, 254),
            number_as<std::uint16_t>(args, "pkey", 1, UINT16_MAX)};
}

std::optional<double> least_gbps(const CommandLine& args) {
    const auto text = args.value("min-gbps");
    if (!text) return std::nullopt;

    double gbps = 0;
    const auto [stop, problem] = std::from_chars(text->data(), text->data() + text->size(), gbps);
    if (problem != std::errc{} || stop != text->data() + text->size() || !(gbps >= 0))
        fail({Cause::usage, "--min-gbps: " + quote(*text) + " is no number", "Write it as in 380 or 0.5"});
    return gbps;
}

MeshKnowledge::MeshKnowledge(Tool& tool) : context{.least_gbps = least_gbps(tool.args)} {
    const CommandLine& args = tool.args;
    if (const auto late = args.duration("late"))
        context.most_round_trip_us = 1000.0 * static_cast<double>(late->count());

    if (const auto path = args.value("switch-names")) {
        auto names = parse_switch_names(read_file(*path, 16 * mebibyte).or_throw());
        if (!names) fail(names.error().in(*path));
        context.switch_names = std::move(*names);
    }

    if (args.has("expect")) {
        Expectations expected = load_expectations(args.values("expect")).or_throw();
        if (expected.saved) fail({Cause::usage, "--expect takes a cabling plan here, and no saved fabric"});
        context.plans = std::move(expected.plans);
    }

    Saved* saved = tool.saved();
    if (saved != nullptr) {
        saved->snapshot.host_pattern = host_pattern(tool);
        saved->snapshot.names = tool.names();
        if (saved->fabric().or_throw()->tables.empty())
            fail({Cause::not_found,
                  "the saved fabric has no forwarding tables",
                  {"Add them", Advice::add_saved_routes}});
        derive(saved->snapshot).or_throw();
    }
    if (args.has("routes")) live_ = read_live_routes(tool);
    if (saved == nullptr && !live_) return;

    const Snapshot& snapshot = live_ ? *live_ : saved->snapshot;
    if (const auto why_not = why_routes_are_unknown(snapshot.fabrics[0])) {
        notes.push_back("The routes were not used, since " + *why_not + ": no cable between switches is singled out");
        return;
    }
    context.routes = &routes_.emplace(snapshot.fabrics[0], snapshot.names);
}

}  // namespace diag::cli
