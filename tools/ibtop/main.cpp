#include <unistd.h>

#include "analysis/routing.hpp"
#include "cli/host_options.hpp"
#include "cli/stop_signals.hpp"
#include "core/host_list.hpp"
#include "core/text.hpp"
#include "host/machine.hpp"
#include "ibtop/screen.hpp"
#include "query/route/adaptive.hpp"
#include "render/records.hpp"
#include "workflows/route_survey.hpp"
#include "workflows/sampler.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{
        {Option::ours, "fabric", "", "show every linked port of the subnet instead of this host's ports"},
        {Option::ours, "hosts", "LIST", "show only the links on the routes among these hosts; implies --fabric"},
        {Option::ours, "filter", "TEXT", "show only ports whose name or GUID contains TEXT"},
        {Option::ours, "sort", "KEY",
         "sort the ports by KEY: traffic, share (of the link's rate), wait, errors or name"},
        {Option::ours, "interval", "TIME", "refresh this often (default: 1s)"},
        {Option::ours, "count", "N", "stop after N refreshes"},
        {Option::ours, "top", "N", "with --plain or into a pipe, print at most N ports of each sample"},
        {Option::ours, "plain", "", "print one table after another instead of using the full screen"},
    };
    return {"ibtop", "", "Shows ports' throughput, congestion and new errors as they happen.", new_tool,
            own + host_options() + skip_sl_option() + port_options()};
}

// The samples, and which of their ports are shown.
class Feed {
public:
    Feed(Tool& tool, bool fabric)
        : tool_(tool), fabric_(fabric), hosts_(chosen_hosts(tool.args)), sampler_(make_sampler()) {
        if (!fabric) return;
        session().check_routable().or_throw();
        rediscover();
    }

    Session& session() { return *watch().session().or_throw(); }

    Sample take() {
        Sample sample = sampler_.take();
        const auto fatal = std::ranges::find_if(sample.problems, &Problem::whole_part);
        if (fatal != sample.problems.end()) fail(fatal->error);
        return sample;
    }

    // Between samples, so that it does not shift them. A failure keeps the fabric as it was.
    void keep_fresh() {
        if (!fabric_ || Clock::now() < discovered_ + seconds(60)) return;
        discovered_ = Clock::now();
        const auto outcome = capture([&] { rediscover(); });
        notice = outcome ? notice : outcome.error().message;
    }

    std::string notice;

private:
    SubnetWatch& watch() { return sampler_.watches().front(); }

    Sampler make_sampler() {
        if (fabric_) return {tool_.access(), tool_.names(), {.subnets = {{.follows_sweeps = false}}}};
        return {
            {tool_.sysfs()}, no_names_, {.local = {{host_name(), tool_.port_selector(Tool::Defaults::none), true}}}};
    }

    void rediscover() {
        watch().discover().or_throw();
        const Topology& topology = watch().topology();
        discovered_ = Clock::now();
        if (hosts_.empty()) return;

        const Hosts hosts = hosts_in(tool_, topology);
        std::vector<PortRef> chosen;
        std::vector<std::string> missing;
        for (const std::string& name : hosts_) {
            const Host* host = hosts.find(name);
            if (host == nullptr) {
                missing.push_back(name);
                continue;
            }
            chosen.insert(chosen.end(), host->ports.begin(), host->ports.end());
        }

        notice = missing.empty() ? "" : "not on the fabric: " + to_host_list(missing) + ". ";
        if (!hosts.unidentified.empty())
            notice += fmt::format("{} adapters of unknown hosts are left out; ibtopo where lists them",
                                  hosts.unidentified.size());
        if (chosen.empty()) fail({Cause::not_found, notice});

        std::set<PortRef> ends;
        for (const PortRef at : ports_on_routes(chosen)) ends.insert({at, topology.port(at).peer.value_or(at)});
        watch().narrow_to(ends);
    }

    // Without SMI the tables cannot be read, and every shortest path counts.
    std::set<PortRef> ports_on_routes(const std::vector<PortRef>& ports) {
        Snapshot snapshot{.names = tool_.names(),
                          .host_pattern = host_pattern(tool_),
                          .fabrics = {{.topology = watch().topology(), .job = hosts_}}};
        const FabricSnapshot& fabric = snapshot.fabrics[0];
        const bool is_known =
            session().run(session().check_smi()) && survey_routes(session(), snapshot) &&
            std::ranges::all_of(fabric.tables, [](const auto& table) { return static_cast<bool>(table); });
        std::set<PortRef> found = is_known ? fabric.job_ports : shortest_paths_among(fabric.topology, ports);
        found.insert(ports.begin(), ports.end());
        return found;
    }

    Tool& tool_;

    bool fabric_;
    std::vector<std::string> hosts_;
    NameMap no_names_;
    Sampler sampler_;
    Instant discovered_;
};

void print_sample(Tool& tool, const Monitor& monitor, const TopView& view, std::size_t most) {
    std::vector<const PortFigures*> rows = view.rows();
    rows.resize(std::min(rows.size(), most));
    if (!tool.json()) tool.write(view.heading(rows.size()) + "\n" + join(view.table(rows), "\n") + "\n\n");
    const auto record = [](const PortFigures* row) {
        Record fields = record_of(row->port.id, row->port.facts);
        fields.push_back({"answered", row->port.outcome == PortSample::Outcome::read});
        for (std::size_t at = 0; at < figure_count; ++at)
            fields.push_back({std::string(name_of(static_cast<Figure>(at))), row->now.at(at)});
        return fields;
    };
    tool.add("time", monitor.last().time);
    if (tool.json()) tool.add("ports", Value::list_of(rows, record));
    for (const Problem& problem : monitor.last().problems) tool.report(problem);
    tool.flush_json(true);
}

void ibtop(Tool& tool) {
    const CommandLine& args = tool.args;
    if (!args.operands.empty()) fail({Cause::usage, "it takes options only"});
    const bool fabric = args.has("fabric") || args.has("hosts");
    const milliseconds interval = args.duration("interval").value_or(seconds(1));
    const std::uint64_t count = args.number("count", 1, UINT64_MAX).value_or(UINT64_MAX);
    const std::size_t most = args.number("top", 1, SIZE_MAX).value_or(SIZE_MAX);

    Monitor monitor;
    TopView view(monitor, fabric);
    view.filter = args.value("filter").value_or("");
    view.sort = lower_case(args.value("sort").value_or(view.sort));
    if (std::ranges::count(TopView::sorts, view.sort) == 0)
        fail({Cause::usage, "--sort is traffic, share, wait, errors or name"});

    Feed feed(tool, fabric);
    monitor.add(feed.take());
    Instant next = Clock::now() - (since_boot() - monitor.last().since_boot);

    StopSignals signals;
    std::optional<TopScreen> screen;
    if (isatty(STDOUT_FILENO) != 0 && isatty(STDIN_FILENO) != 0 && !args.has("plain") && !tool.json())
        screen.emplace(view).draw();
    if (!screen && !feed.notice.empty()) tool.log.notice(feed.notice);

    const auto goes_on = [&](milliseconds time_limit) {
        return screen ? screen->read_keys(time_limit) && !signals.stopped()
                      : signals.wait_until(Clock::now() + time_limit);
    };
    if (fabric) {
        Engine& engine = feed.session().engine();
        engine.set_heartbeat([&] {
            if (!goes_on({})) engine.set_deadline(Instant::min());
        });
    }

    for (std::uint64_t shown = 0; shown < count; ++shown) {
        feed.keep_fresh();
        for (next = std::max(next + interval, Clock::now()); Clock::now() < next;) {
            if (!goes_on(std::min(std::chrono::ceil<milliseconds>(next - Clock::now()), milliseconds(100)))) return;
        }

        Sample sample = feed.take();
        if (!goes_on({})) return;
        monitor.add(std::move(sample));

        if (screen) {
            screen->notice = monitor.last().problems.empty() ? feed.notice : monitor.last().problems[0].error.message;
            screen->draw();
            continue;
        }
        print_sample(tool, monitor, view, most);
        if (!Tool::flush()) return;
    }
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibtop); }
