// libFuzzer's entry to the parser that FUZZ_PARSER names. scripts/fuzz runs it.
#include <cstdlib>

#include "analysis/derive.hpp"
#include "analysis/error_rules.hpp"
#include "analysis/routing.hpp"
#include "analysis/saved_trace.hpp"
#include "analysis/why/explanation.hpp"
#include "checks/diagnosis.hpp"
#include "core/config.hpp"
#include "core/pattern.hpp"
#include "formats/ibdiagnet/output.hpp"
#include "formats/link_formats.hpp"
#include "formats/logs/host_map_file.hpp"
#include "formats/logs/log_reader.hpp"
#include "formats/name_map_file.hpp"
#include "formats/plans/plan_file.hpp"
#include "formats/saved_routes.hpp"
#include "formats/saved_snapshot.hpp"
#include "formats/saved_topology.hpp"
#include "formats/stock/topology_cache.hpp"
#include "formats/stock/topology_text.hpp"
#include "formats/topology_json.hpp"
#include "host/kernel_log.hpp"
#include "render/topology_printer.hpp"
#include "render/work_list.hpp"
#include "store/isolation_ledger.hpp"
#include "workflows/expectations.hpp"

namespace diag {
namespace {

// Whatever is accepted must also print, and must read back from a cache with all its nodes.
void exercise(const Result<Topology>& topology) {
    if (!topology || topology->nodes.empty()) return;
    const NameMap names;
    const TopologyPrinter printer(*topology, names, {.grouped = true, .full = true});
    const TextSink discard = [](std::string_view) {};
    printer.print_records(discard);
    printer.print_ports(discard);
    printer.print_dot(discard);
    printer.print_walk(discard);
    const auto again = parse_topology(to_topology_cache(*topology), "again");
    if (again && again->nodes.size() != topology->nodes.size()) std::abort();
}

// A NUL parts the database from its .cables file. Whatever is accepted must go through all checks.
void exercise_ibdiagnet(std::string_view input) {
    const std::string_view database = input.substr(0, input.find('\0'));
    const std::string_view cables = input.substr(std::min(database.size() + 1, input.size()));
    static_cast<void>(ibdiagnet::is_db_csv(input));
    auto snapshot = ibdiagnet::parse({std::string(database), "f"}, {.cables = {std::string(cables), "c"}});
    if (!snapshot || !derive(*snapshot)) return;
    exercise(snapshot->fabrics[0].topology);
    diagnose(*snapshot);
}

// Whatever is accepted must go through all checks and the technician's list, and into an anonymized bundle.
void exercise(Snapshot snapshot) {
    if (!derive(snapshot)) return;
    work_list(snapshot, diagnose(snapshot));
    static_cast<void>(write_bundle({std::move(snapshot)}, Identities::replaced, [](std::string_view) {}));
}

// A NUL parts the plan from its fabric.
void exercise_plan(std::string_view input) {
    const std::string_view text = input.substr(0, input.find('\0'));
    auto plan = parse_plan(text, "p");
    auto topology = parse_topology(input.substr(std::min(text.size() + 1, input.size())), "f");
    if (!plan || !topology) return;
    Snapshot snapshot = snapshot_of(std::move(*topology));
    if (expect(snapshot, {.plans = {std::move(*plan)}})) exercise(std::move(snapshot));
}

void exercise_bundle(std::string_view input) {
    if (auto bundle = parse_bundle(input, "f")) exercise(std::move(bundle->snapshot));
}

// The input is a saved fabric with its tables after it: each reader passes over the other's lines.
void exercise_routes(std::string_view input) {
    const auto topology = parse_topology(input, "f");
    UnicastTables tables;
    if (!topology || !add_saved_routes(*topology, tables, input, "f")) return;
    static_cast<void>(analyse_routes(*topology, tables, every_host_port(*topology)));
    static_cast<void>(trace_in(*topology, tables, {}, Lid{1}, Lid{3}));
}

void exercise_pattern(std::string_view input) {
    if (const auto pattern = Pattern::compile(std::string(input)))
        static_cast<void>(pattern->part_of("rack12-gpu007.example.org mlx5_0"));
}

// The same bytes serve as a job's log, as a list of pods and as the kernel's records.
void exercise_log(std::string_view input) {
    logs::DigestOptions options;
    static_cast<void>(logs::add_host_map(options.hosts, input, "f"));
    static_cast<void>(parse_kernel_log(input, options.now));

    logs::LogReader reader(std::move(options));
    reader.begin({"f"});
    reader.feed(input);
    reader.end();

    const JobLog log = std::move(reader).finish();
    if (why::explain(log, {}, {}).network == why::NetworkState::healthy) std::abort();
}

void parse(std::string_view parser, std::string_view input) {
    if (parser == "text") return exercise(parse_topology_text(input, "f"));
    if (parser == "lst") return exercise(parse_lst(input, "f"));
    if (parser == "net_dump") return exercise(parse_net_dump(input, "f"));
    if (parser == "port_list") return exercise(parse_port_list(input, "f"));
    if (parser == "routes") return exercise_routes(input);
    if (parser == "pattern") return exercise_pattern(input);
    if (parser == "cache") return exercise(parse_topology_cache(input, "f"));
    if (parser == "json") return exercise(parse_topology_json(input, "f"));
    if (parser == "ibdiagnet") return exercise_ibdiagnet(input);
    if (parser == "plan") return exercise_plan(input);
    if (parser == "bundle") return exercise_bundle(input);
    if (parser == "log") return exercise_log(input);
    if (parser == "names") return static_cast<void>(parse_name_map(input, "f"));
    if (parser == "thresholds") return static_cast<void>(parse_thresholds(input, "f", {}));
    if (parser == "ledger") return static_cast<void>(parse_ledger(input, "f"));
    if (parser == "config") return static_cast<void>(parse_config(input, "f", {}));
    std::abort();
}

}  // namespace
}  // namespace diag

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const char* parser = std::getenv("FUZZ_PARSER");
    diag::parse(parser == nullptr ? "" : parser, {reinterpret_cast<const char*>(data), size});
    return 0;
}
