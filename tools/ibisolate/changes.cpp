// The commands that use the ledger.
#include <pwd.h>
#include <unistd.h>

#include "checks/links/out_of_service.hpp"
#include "cli/host_options.hpp"
#include "cli/ledger_option.hpp"
#include "cli/outage_report.hpp"
#include "cli/target.hpp"
#include "core/archive.hpp"
#include "core/host_name.hpp"
#include "ibisolate/commands.hpp"
#include "ibisolate/operands.hpp"
#include "render/table.hpp"
#include "workflows/link_trial.hpp"

namespace diag::cli::ibisolate {
namespace {

Isolator open_isolator(Tool& tool) {
    Session& session = smi_session(tool, "a host whose port has SMI");
    return Isolator::open(session, {ledger_path(tool.args), tool.args.has("apply"), tool.names(), host_pattern(tool)})
        .or_throw();
}

Isolation::Act act_in(const CommandLine& args) {
    const char* sudoer = geteuid() == 0 ? std::getenv("SUDO_USER") : nullptr;
    const passwd* account = getpwuid(geteuid());
    const std::string user = account == nullptr ? std::to_string(geteuid()) : account->pw_name;

    return {fmt::format("{}@{}", sudoer == nullptr ? user : sudoer, host_name()), wall_now(),
            args.value("reason").value_or(""), args.value("ticket").value_or("")};
}

std::string cable_text(Tool& tool, const Isolation& entry) {
    return printable(to_string(checks::place_of(entry, tool.names())));
}
std::string port_text(Tool& tool, const Isolation& entry) {
    return printable(to_string(checks::place_of(entry, tool.names())[0]));
}
Record entry_record(const Isolation& entry) { return Record{{"id", entry.id()}} + pack_fields(entry); }

// Whether to go on.
bool applies(Tool& tool) {
    tool.add("applied", tool.args.has("apply"));
    if (!tool.args.has("apply")) tool.write("Nothing was changed. To do it, add --apply.\n");
    return tool.args.has("apply");
}

const Isolation& needed_entry(Tool& tool, const Snapshot& snapshot) {
    const Isolation* entry = named_entry(tool, snapshot);
    if (entry == nullptr)
        fail({Cause::not_found, "the ledger has no such link out of service", "ibisolate list shows those that are"});
    return *entry;
}

// An entry of the ledger, or else a new one for a port that was disabled in another way.
Isolation entry_to_restore(Tool& tool, Snapshot& snapshot) {
    if (const Isolation* entry = named_entry(tool, snapshot)) return *entry;

    const PortRef named = named_port(tool, snapshot);
    const Topology& topology = snapshot.fabrics[0].topology;
    Isolation entry{.taken = {.when = wall_now(), .reason = "it was found disabled"}};
    for (const PortRef at : Planes(topology).plug_of(named)) {
        if (topology.port(at).is_disabled()) entry.links.push_back({isolation_end(topology, at, snapshot.names)});
    }

    if (entry.links.empty())
        fail({Cause::not_found,
              describe_place(topology.nodes[named.node], named.port, snapshot.names) +
                  " is not disabled, and not in the ledger",
              "If the other end of its cable is disabled, name that"});
    return entry;
}

std::string_view condition_of(const Isolation& entry, const Topology& topology) {
    if (!entry.is_open()) return name_of(entry.state);

    const auto disabled = entry.count_disabled(topology);
    if (!disabled) return "out_of_reach";
    if (*disabled == entry.links.size()) return "isolated";
    return entry.state == Isolation::State::enabling ? "on_trial" : "enabled_again";
}

}  // namespace

void isolate(Tool& tool) {
    const IsolationLimits limits = limits_in(tool.args);
    Isolator isolator = open_isolator(tool);
    Snapshot& snapshot = isolator.snapshot;

    const Isolation* known = named_entry(tool, snapshot);
    if (known != nullptr && known->count_disabled(snapshot.fabrics[0].topology) == known->links.size()) {
        tool.print("{} is already isolated, as {} {}.\n", cable_text(tool, *known), known->id(),
                   printable(to_string(known->taken)));
        tool.add("applied", false);
        return tool.add("entry", entry_record(*known));
    }

    const PortRef at = named_port(tool, snapshot);
    const IsolationPlan plan = plan_isolation(snapshot, at, limits).or_throw();
    report_outage(tool, plan.topology, plan.outage, plan.effect);
    for (const Error& refusal : plan.refusals) tool.report(refusal.in("refused"));
    if (!plan.refusals.empty()) return tool.add("applied", false);

    tool.print("port to disable: {}\n", port_text(tool, plan.entry));
    tool.add("port_to_disable", pack(plan.entry.links[0].disabled));
    if (!tool.args.has("apply")) return void(applies(tool));

    const Isolation entry = isolator.isolate(plan, act_in(tool.args)).or_throw();
    tool.print("The link is isolated, as {0}. To bring it back: ibisolate restore {0} --apply\n", entry.id());
    tool.add("applied", true);
    tool.add("entry", entry_record(entry));
}

void restore(Tool& tool) {
    const TrialTimes times{tool.args.duration("wait").value_or(TrialTimes().training),
                           tool.args.duration("watch").value_or(TrialTimes().watching)};
    Isolator isolator = open_isolator(tool);
    Isolation entry = entry_to_restore(tool, isolator.snapshot);
    if (!entry.count_disabled(isolator.snapshot.fabrics[0].topology))
        fail({Cause::not_found, "the switch of " + entry.id() + " is not on this fabric, or does not answer",
              "If it has been replaced, end the entry with ibisolate forget"});

    tool.print("port to enable: {}\nthen: wait up to {} for the link, and watch it for {}\n", port_text(tool, entry),
               to_rough_string(times.training), to_rough_string(times.watching));
    static_cast<void>(Tool::flush());
    if (!applies(tool)) return;

    entry = isolator.enable(std::move(entry)).or_throw();
    isolator.release();
    const Trial trial =
        try_link(tool.access(), tool.session(Purpose::subnet), isolator.snapshot, entry, times).or_throw();
    tool.add("good", trial.faults.empty());
    tool.add("rate", trial.rate ? Value(diag::record_of(*trial.rate)) : Value());
    tool.add("watched_bytes", trial.bytes);

    if (trial.faults.empty()) {
        entry = isolator.close(entry, Isolation::State::restored, act_in(tool.args)).or_throw();
        tool.print("The link is back at {}, and had no error in {}{}.\n", to_string(*trial.rate),
                   to_rough_string(times.watching),
                   trial.bytes ? ", in which it carried " + with_prefix(static_cast<double>(*trial.bytes), "B") : "");
    } else {
        tool.report({Cause::inconsistent, "the link is not good: " + join(trial.faults, "; "),
                     fmt::format("Its port stays enabled. To take it out again: ibisolate {} --apply --reason TEXT",
                                 entry.id())});
    }
    tool.add("entry", entry_record(entry));
}

void forget(Tool& tool) {
    Isolator isolator = open_isolator(tool);
    const Isolation& entry = needed_entry(tool, isolator.snapshot);
    tool.print("entry to end: {}, {}\nits port stays as it is\n", entry.id(), cable_text(tool, entry));
    if (applies(tool))
        tool.add("entry",
                 entry_record(isolator.close(entry, Isolation::State::forgotten, act_in(tool.args)).or_throw()));
}

void list(Tool& tool) {
    const Isolator isolator = open_isolator(tool);
    Table table({"ID", "STATE", "SINCE", "WHO", "TICKET", "REASON", "CABLE"});
    Value::List records;
    for (const Isolation& each : isolator.entries()) {
        if (!each.is_open() && !tool.args.has("all")) continue;

        const std::string_view condition = condition_of(each, isolator.snapshot.fabrics[0].topology);
        std::string words(condition);
        std::ranges::replace(words, '_', ' ');
        table.add({each.id(), words, to_local_string(each.taken.when), each.taken.who, each.taken.ticket,
                   each.taken.reason, cable_text(tool, each)});
        records.emplace_back(entry_record(each) + Record{{"condition", condition}});
    }

    tool.write(table.empty() ? "No link is isolated.\n" : table.text());
    tool.add("entries", std::move(records));
}

}  // namespace diag::cli::ibisolate
