#include <fmt/format.h>

#include <future>

#include "analysis/port_roles.hpp"
#include "cli/host_options.hpp"
#include "cli/stop_signals.hpp"
#include "core/text.hpp"
#include "host/job_settings.hpp"
#include "host/machine.hpp"
#include "ibmesh/report.hpp"
#include "verbs/flow_probe.hpp"
#include "workflows/host_survey.hpp"
#include "workflows/mesh_survey.hpp"

namespace diag::cli {
namespace {

constexpr milliseconds serving_step{100};

ToolSpec spec() {
    const Options own{
        {Option::ours, "Ca,C", "DEVICE",
         "probe from this local device instead of every rail (compute port); may be repeated"},
        {Option::ours, "Port,P", "N", "use only this port of each device"},
        {Option::ours, "serve", "", "answer other hosts' probes; if peers are named, probe them as well"},
        {Option::ours, "for", "TIME", "with --serve, stop answering after this long (default: 10m)"},
        {Option::ours, "gather", "TIME",
         "with --serve and peers, wait this long for the other hosts to start (default: 10s)"},
        {Option::ours, "merge", "",
         "combine the --json results of several hosts, from the files or standard input, into one report"},
        {Option::ours, "flows", "N",
         "probe each serving peer over N flows, which the switches spread over their paths (default: 64)"},
        {Option::ours, "count", "N", "send N small probes in each flow (default: 8)"},
        {Option::ours, "rate", "N", "send at most N packets a second (default: 2000)"},
        {Option::ours, "sample", "N",
         "if this host is itself in the list of peers, probe only N of the others (default: 8)"},
        {Option::ours, "tclass", "N",
         "send in this traffic class (default: $NCCL_IB_TC, or else $UCX_IB_TRAFFIC_CLASS, or else 0)"},
        {Option::ours, "udp-port", "N",
         fmt::format("the UDP port on which 'ibmesh --serve' listens, on every host (default: {})", default_mesh_port)},
        {Option::ours, "wait", "TIME", "count a probe as lost if no answer comes within this time (default: 3s)"},
        {Option::ours, "textfile", "FILE",
         "also write Prometheus metrics to FILE, for node_exporter's textfile collector"},
    };

    return {"ibmesh", "PEER... | --serve [PEER...] | --merge [FILE...]",
            "Probes RoCE paths between hosts, and names the adapter, rail or switch at fault.", new_tool, own};
}

std::vector<LocalPort> usual_ports(Tool& tool) {
    const HostSnapshot host = survey_host(tool.sysfs(), {}).or_throw();
    for (const Error& error : host.unreadable) tool.report(error);
    const std::vector<PortRole> roles = roles_of(host, std::nullopt, {});
    std::vector<LocalPort> rails, active;
    for (std::size_t at = 0; at < roles.size(); ++at) {
        const LocalPort& port = host.ports[at].port;
        if (port.technology != Technology::roce) continue;
        if (roles[at] == PortRole::rail) rails.push_back(port);
        if (port.state >= PortState::active) active.push_back(port);
    }
    // Beside InfiniBand rails, whoever runs this means the RoCE ports.
    return rails.empty() ? active : rails;
}

std::vector<Rail> chosen_rails(Tool& tool) {
    const auto number = tool.args.number("Port", 1, max_port_number);
    std::vector<LocalPort> ports = tool.args.has("Ca") ? std::vector<LocalPort>() : usual_ports(tool);
    for (const std::string& device : tool.args.values("Ca")) {
        if (std::ranges::count(ports, device, &LocalPort::device) != 0) continue;
        const std::size_t before = ports.size();
        for (const LocalPort& port : read_inventory(tool.sysfs(), device).or_throw().data_ports()) {
            if (port.technology == Technology::roce) ports.push_back(port);
        }
        if (ports.size() == before)
            fail({Cause::unsupported, quote(device) + " has no RoCE port", "On InfiniBand, use ibping"});
    }

    std::vector<Rail> rails;
    for (const LocalPort& port : ports) {
        if (number.value_or(port.number) == port.number)
            rails.push_back(read_rail(tool.sysfs(), port, static_cast<std::uint8_t>(rails.size())).or_throw());
    }
    if (rails.empty())
        fail({Cause::not_found, "this host has no RoCE port to use",
              "ibstat lists the ports. On InfiniBand, use ibping"});
    return rails;
}

// A host list has no colons, so IPv6 addresses go round its parser.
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

std::uint8_t traffic_class(const CommandLine& args) {
    if (const auto given = args.number("tclass", 0, 255)) return static_cast<std::uint8_t>(*given);
    for (const SourcedValue& tos : JobSettings::read().classes()) {
        if (!tos.is_default && tos.source != "NCCL_IB_FIFO_TC") return static_cast<std::uint8_t>(tos.value);
    }
    return 0;
}

MeshOptions mesh_options(const CommandLine& args) {
    MeshOptions options{host_name(), peers_in(args.operands)};
    options.sample = args.number("sample", 2, 100'000).value_or(options.sample);
    options.flows = args.number("flows", 1, max_mesh_flows).value_or(options.flows);
    options.count = static_cast<unsigned>(args.number("count", 2, max_small_probes).value_or(options.count));
    options.packets_per_second = args.number("rate", 1, 100'000).value_or(options.packets_per_second);
    options.traffic_class = traffic_class(args);
    options.udp_port = static_cast<std::uint16_t>(args.number("udp-port", 1, 65535).value_or(options.udp_port));
    options.wait = args.duration("wait").value_or(options.wait);
    if (args.has("serve")) options.gather = args.duration("gather").value_or(seconds(10));
    return options;
}

Instant serving_end(const CommandLine& args) { return Clock::now() + args.duration("for").value_or(seconds(600)); }

void serve(Tool& tool, const std::vector<Rail>& rails, const MeshOptions& options) {
    const Instant end = serving_end(tool.args);
    StopSignals signals;
    Responder responder(rails, options.host, options.udp_port);
    for (const Error& error : responder.errors()) tool.report(error);
    tool.print("Answering on UDP port {} and {} until {}.\n", options.udp_port, counted(rails.size(), "rail"),
               to_local_string(wall_now() + std::chrono::duration_cast<milliseconds>(end - Clock::now())));
    if (!Tool::flush()) return;
    while (Clock::now() < end && !signals.stopped()) responder.serve_until(std::min(end, Clock::now() + serving_step));
    tool.print("Answered {}.\n", counted(responder.probes(), "probe"));
    tool.add("probes_answered", responder.probes());
}

// There is no controller, so a host takes the others to be done once they stop probing it.
Mesh serve_and_probe(Tool& tool, const std::vector<Rail>& rails, const MeshOptions& options) {
    const Instant end = serving_end(tool.args);
    std::optional<Responder> responder;
    // If the responder cannot start, probe anyway and report why.
    const auto started = capture([&] { responder.emplace(rails, options.host, options.udp_port); });
    std::vector<Error> errors = started ? responder->errors() : std::vector{started.error()};

    auto probing = std::async(std::launch::async, [&] { return survey_mesh(rails, options); });
    const Duration linger = *options.gather + 2 * options.wait;
    for (Instant heard = Clock::now(); responder && Clock::now() < end;) {
        const auto called = capture([&] { return responder->serve_until(Clock::now() + serving_step); });
        if (!called) errors.push_back(called.error());
        if (!called) break;
        if (*called) heard = Clock::now();
        if (Clock::now() > heard + linger && probing.wait_for(seconds(0)) == std::future_status::ready) break;
    }

    responder.reset();
    Mesh mesh = probing.get().or_throw();
    mesh.errors.insert(mesh.errors.end(), errors.begin(), errors.end());
    return mesh;
}

Mesh merge(std::vector<std::string> paths) {
    if (paths.empty()) paths.emplace_back("-");
    Mesh all;
    for (const std::string& path : paths) {
        const std::string content = read_file(path == "-" ? "/dev/stdin" : path, max_mesh_file_size).or_throw();
        // A host that died leaves an empty file: report it, and go on with the others.
        auto mesh = parse_mesh(content);
        const std::string name = path == "-" ? "standard input" : path;
        if (!mesh) all.errors.push_back(mesh.error().in(name));
        if (!mesh) continue;
        std::ranges::move(mesh->pairs, std::back_inserter(all.pairs));
        for (const Error& error : mesh->errors) all.errors.push_back(error.in(name));
    }

    if (all.pairs.empty())
        fail(all.errors.empty() ? Error{Cause::bad_input, "the results hold no pairs"} : all.errors[0]);
    drop_repeats(all.pairs);
    return all;
}

void ibmesh(Tool& tool) {
    const CommandLine& args = tool.args;
    if (args.has("merge") && args.has("serve")) fail({Cause::usage, "--merge and --serve do not go together"});
    if (args.has("merge")) return report_mesh(tool, merge(args.operands), true);
    if (args.operands.empty() && !args.has("serve")) fail({Cause::usage, "name a peer, or give --serve or --merge"});

    const MeshOptions options = mesh_options(args);
    const std::vector<Rail> rails = chosen_rails(tool);
    tool.add("host", options.host);
    if (options.peers.empty()) return serve(tool, rails, options);

    tool.add("traffic_class", options.traffic_class);
    tool.add("max_packets_per_second", options.packets_per_second);
    tool.print("Probing from {} in traffic class {}, with at most {} packets a second.\n",
               counted(rails.size(), "rail"), options.traffic_class, options.packets_per_second);
    if (!Tool::flush()) return;
    report_mesh(tool,
                args.has("serve") ? serve_and_probe(tool, rails, options) : survey_mesh(rails, options).or_throw(),
                false);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibmesh); }
