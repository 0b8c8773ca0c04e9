#include "workflows/subnet_watch.hpp"

#include <fmt/format.h>

#include "analysis/changes.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"
#include "formats/saved_topology.hpp"
#include "mad/sa.hpp"
#include "mad/smp.hpp"
#include "query/discover/discovery.hpp"
#include "query/discover/lid_holders.hpp"
#include "workflows/fabric_survey.hpp"
#include "workflows/route_watch.hpp"

namespace diag {
namespace {

// Every shard comes to the same.
std::string default_name_of(const Topology& topology) {
    const auto first_switch = std::ranges::find_if(topology.nodes, &Node::is_switch);
    const Node& node = first_switch == topology.nodes.end() ? topology.nodes.at(0) : *first_switch;
    return fmt::format("fabric-{:08x}", node.guid().value & 0xFFFF'FFFF);
}

ManagerMark mark_of(const std::vector<SubnetManager>& managers, const Topology& topology) {
    ManagerMark mark{.time = wall_now()};
    for (const auto& [at, info] : managers) {
        if (!info) continue;

        const Guid guid = id_of(topology, at).guid;
        mark.roles += guid.value * (1 + (2 * info->read(SMInfo::state_field)));
        if (!info->is_master()) continue;

        mark.master = guid;
        mark.activity = info->read<std::uint32_t>(SMInfo::activity_field);
    }
    return mark;
}

// A walk shows no master behind a node that ignores its SMPs, where the subnet administrator still answers.
Task<bool> has_hidden_master(Session& session, const Topology& topology) {
    const auto sa = session.sa_address();
    if (!sa || topology.gaps.empty()) co_return false;

    const auto record =
        co_await sa_get<SMInfoRecord>(session.engine(), *sa, Selection().where(SMInfoRecord::by_lid, sa->lid.value));
    co_return static_cast<bool>(record);
}

// Whether the port of the last known master says that it has one.
Task<bool> claims_a_manager(Session& session) {
    const auto sa = session.sa_address();
    if (!sa) co_return false;

    const auto info =
        co_await smp_get<PortInfo>(session.engine(), {.lid = sa->lid}, 0, session.engine().options().timeout);
    co_return info && info->capabilities().is_subnet_manager();
}

}  // namespace

SubnetWatch::SubnetWatch(PortAccess access, const NameMap& names, WatchOptions options)
    : access_(std::move(access)), names_(names), options_(std::move(options)), name_(options_.name) {
    if (options_.port) access_.selector = *options_.port;
}

Result<void> SubnetWatch::read(Sample& sample, std::optional<Instant> deadline) {
    index_.reset();
    if (session_ && !has_same_port()) close();
    if (const auto opened = session(); !opened) return opened.error();
    if (deadline) session_->engine().set_deadline(*deadline);

    if (!memory_.topology) recall();
    if (is_current_ && signs_ && Clock::now() > good_until_) is_current_ = false;
    has_restarted_manager_ = false;

    // If a LID has passed to another port, nothing that was read by the old ones counts.
    for (bool is_last_try = false;; is_last_try = true) {
        const Result<void> found = refresh();
        if (!found && !(is_busy(found.error()) && remembers_this_subnet())) return found.error();

        if (!found) ask_managers_directly();
        read_counters(sample, found);
        const std::set<Guid> doubtful = doubtful_agents(sample, found);
        if (doubtful.empty() || is_last_try || !found) {
            leave_unread(sample, doubtful);
            describe_subnet(sample, static_cast<bool>(found));
            return {};
        }

        take_back(sample);
        is_current_ = false;
    }
}

void SubnetWatch::take_back(Sample& sample) {
    sample.subnets.resize(*std::exchange(index_, {}));
    sample.ports.resize(first_port_);
    sample.problems.resize(first_problem_);
}

// Any change of the managers may come with new LIDs.
Result<void> SubnetWatch::refresh() {
    managers_.reset();
    if (!is_current_) {
        if (const auto found = discover(); !found) return found;
    }
    if (!look_at_managers() || is_fresh_) return {};

    managers_.reset();
    if (const auto found = discover(); !found) return found;
    look_at_managers();
    return {};
}

// Whether they are not as they were.
bool SubnetWatch::look_at_managers() {
    managers_ = session_->run(find_managers(*session_, topology()));
    const ManagerMark before = memory_.managers;
    const ManagerMark now = mark_of(*managers_, topology());

    // If the subnet administrator's view has no master, it is out of date or partial.
    if (!now.master && (!was_walked() || session_->run(has_hidden_master(*session_, topology())))) {
        const bool was_listed = !managers_->empty();
        managers_.reset();
        return was_listed && !was_walked();
    }

    const bool has_restarted = now.master && now.master == before.master && now.activity < before.activity;
    has_restarted_manager_ = has_restarted_manager_ || has_restarted;
    memory_.managers = now;

    // A manager sweeps the whole fabric when something has changed.
    const bool is_after_a_sweep = has_swept(before, now, topology());
    if (is_after_a_sweep) memory_.routes.sign = 0;

    return has_restarted || (is_after_a_sweep && options_.follows_sweeps) || now.roles != before.roles ||
           (!now.master && !is_fresh_ && managers_->empty() && session_->run(claims_a_manager(*session_)));
}

// One that is only busy still answers. Silence counts if its port answers other SMPs, and so has no M_Key in the way.
void SubnetWatch::ask_managers_directly() {
    const auto sa = session_->sa_address();
    if (!sa || !session_->run(session_->check_smi())) return;

    std::vector<SubnetManager> managers = session_->run(find_managers(*session_, topology(), true));
    const auto is_the_last_master = [&](const SubnetManager& each) {
        return !each.info && topology().end_port(each.at).lid == sa->lid;
    };
    if (mark_of(managers, topology()).master ||
        (std::ranges::any_of(managers, is_the_last_master) && session_->run(claims_a_manager(*session_))))
        managers_ = std::move(managers);
}

SubnetScope SubnetWatch::scope() {
    SubnetScope scope{.shard = options_.shard, .paths = &memory_.paths, .capabilities = &capabilities_};
    if (!only_) return scope;

    scope.only.emplace();
    for (NodeIndex node = 0; node < topology().nodes.size(); ++node) {
        for (PortNumber number = 1; number <= topology().nodes[node].port_count(); ++number) {
            if (only_->contains(id_of(topology(), {node, number}))) scope.only->insert({node, number});
        }
    }
    return scope;
}

void SubnetWatch::narrow_to(const std::set<PortRef>& ports) {
    only_.emplace();
    for (const PortRef at : ports) only_->insert(id_of(topology(), at));
}

void SubnetWatch::read_counters(Sample& sample, const Result<void>& found) {
    index_ = sample.subnets.size();
    first_port_ = sample.ports.size();
    first_problem_ = sample.problems.size();

    if (found) {
        memory_.paths.renew(session_->port(), sample.time);
    } else {
        sample.topology_time = memory_.found;
        sample.problems.push_back(
            {Problem::Part::discovery,
             {Cause::busy, found.error().message + "; using the topology of " + to_local_string(memory_.found),
              "The subnet manager is busy. If this goes on, read its log"}});
    }

    const SubnetScope all = scope();
    session_->run(add_fabric_ports(sample, *session_, topology(), names_, all));
}

// Those with a drop or a jump whose LID is not confirmed to be theirs.
std::set<Guid> SubnetWatch::doubtful_agents(const Sample& sample, const Result<void>& found) {
    std::vector<Surprise> surprises =
        surprises_in(std::span(sample.ports).subspan(first_port_), memory_.counters, wall_now());
    std::erase_if(surprises, [&](const Surprise& each) {
        if (each.kind == Surprise::Kind::unknown_agent) return is_fresh_;
        return each.kind == Surprise::Kind::new_errors && found && Clock::now() < confirmed_until_;
    });
    if (surprises.empty()) return {};

    std::vector<Lid> lids;
    for (const Surprise& each : surprises) lids.push_back(each.lid);
    const Witness witness = found && !was_walked() ? Witness::administrator : Witness::nodes;
    LidHolders holders = session_->run(ask_lid_holders(*session_, lids, witness));

    std::set<Guid> doubtful;
    for (const Surprise& each : surprises) {
        if (holders.by_lid[each.lid] != each.guid) doubtful.insert(each.guid);
    }

    // A fabric on which many ports count errors must not cost a table for each sample.
    if (holders.is_whole && doubtful.empty()) confirmed_until_ = Clock::now() + seconds(10);
    return doubtful;
}

void SubnetWatch::leave_unread(Sample& sample, const std::set<Guid>& agents) {
    if (agents.empty()) return;

    for (PortSample& port : std::span(sample.ports).subspan(first_port_)) {
        if (!agents.contains(port.id.guid)) continue;
        port.outcome = PortSample::Outcome::skipped;
        port.counters = {};
    }

    is_current_ = false;
    sample.problems.push_back({Problem::Part::discovery,
                               {Cause::inconsistent,
                                "the counters of " + counted(agents.size(), "node") +
                                    " were left out, since their LIDs may have passed to other ports",
                                "If this goes on, read the subnet manager's log"}});
}

void SubnetWatch::describe_subnet(Sample& sample, bool is_current) {
    memory_.counters.update(std::span(sample.ports).subspan(first_port_), wall_now());
    is_fresh_ = false;

    SampledSubnet& subnet = sample.subnets[*index_];
    if (name_.empty()) name_ = default_name_of(topology());
    subnet.name = name_;
    subnet.is_named = !options_.name.empty();
    if (managers_) add_managers(subnet.traits, topology(), *managers_, names_);
    if (!is_current || subnet.source.empty()) return;

    add_disabled_ports(subnet.traits, topology(), names_, [&](Guid guid) { return options_.shard.holds(guid); });
    subnet.has_restarted_manager = has_restarted_manager_;

    if (!options_.reads_routes || !managers_ || !memory_.managers.master) return;
    if (const auto read = session_->run(read_routes_if_due(*session_, memory_, options_.shard, subnet)); !read)
        session_->log().notice(read.error().in("the history lacks the routes").message);
}

FabricSnapshot SubnetWatch::snapshot() const { return {.topology = topology(), .managers = managers_}; }

void SubnetWatch::remember(const Sample& sample, bool was_stored) {
    if (!index_) return;

    const bool has_routes = !sample.subnets[*index_].packed_tables.empty();
    if (has_routes && !was_stored) memory_.routes.sign = 0;
    if (options_.memory_path.empty() || (std::exchange(is_saved_, true) && !has_routes)) return;

    if (const auto kept = replace_file(options_.memory_path, to_memory_file(memory_)); !kept)
        session_->log().verbose(kept.error().message);
}

// It only saves work, so a file that cannot be read is as good as none.
void SubnetWatch::recall() {
    const auto content = read_file(options_.memory_path, max_topology_size);
    if (auto kept = content ? parse_memory_file(*content, options_.memory_path) : content.error())
        memory_ = std::move(*kept);
    if (!remembers_this_subnet()) memory_ = {.managers = memory_.managers, .routes = memory_.routes};
}

// With another LID here, the others' may have changed too, and counters would go to the wrong ports.
bool SubnetWatch::remembers_this_subnet() const {
    if (!memory_.topology || !memory_.topology->origin ||
        std::chrono::abs(wall_now() - memory_.found) > std::chrono::hours(24))
        return false;

    const Port& then = memory_.topology->end_port(*memory_.topology->origin);
    return then.guid == session_->port().guid() && then.lid == session_->port().lid;
}

bool SubnetWatch::has_same_port() const {
    const LocalPort& then = session_->port();
    const auto now = choose_port(access_.sysfs, access_.selector, Purpose::subnet);
    return now && now->guid() == then.guid() && now->lid == then.lid && now->sm_lid == then.sm_lid &&
           now->state == then.state;
}

Result<Session*> SubnetWatch::session() {
    if (!session_) {
        auto opened = access_.open(Purpose::subnet);
        if (!opened) return opened.error();
        session_ = std::move(*opened);
    }
    return session_.get();
}

Result<void> SubnetWatch::discover() {
    if (const auto opened = session(); !opened) return opened.error();
    session_->engine().forget_silent_agents();
    const Instant start = Clock::now();

    // The subnet administrator cannot tell FDR10 from QDR, so a walk must not either: it would look like a change.
    auto found = session_->run(discover_quickly(*session_, {.ask_fdr10 = false}));
    if (found && found->nodes.empty())
        found = Error{Cause::not_found, session_->port().label() + " sees no node, not even its own"};
    if (!found) {
        is_current_ = false;
        return found.error();
    }

    // A LID that has gone to another port may have another path.
    if (memory_.topology) memory_.paths.forget_moved(*memory_.topology, *found);
    memory_.topology = std::move(*found);
    memory_.found = wall_now();

    is_current_ = is_fresh_ = true;
    is_saved_ = false;
    capabilities_.clear();
    signs_.reset();

    // Discovery takes at most a thirtieth of the subnet manager's time, on all but the largest fabrics.
    good_until_ = Clock::now() + std::clamp<Duration>(30 * (Clock::now() - start), seconds(10), seconds(300));
    return {};
}

std::vector<Clearing> SubnetWatch::clear_nearly_full(Sample& sample) {
    return session_->run(diag::clear_nearly_full(sample, *index_, *session_, memory_.paths));
}

void SubnetWatch::read_cables(Sample& sample, CableSurvey& survey, const VendorKeys& keys, Instant deadline) {
    session_->engine().set_deadline(deadline);
    const SubnetScope all = scope();
    CableSurvey own;
    session_->run(add_fabric_cables(own, *session_, topology(), all, keys));

    std::ranges::move(problems_of(own, &topology(), names_), std::back_inserter(sample.problems));
    add_firmware(sample.subnets[*index_].traits, topology(), own, names_);

    std::ranges::move(own.ends, std::back_inserter(survey.ends));
    std::ranges::move(own.asics, std::back_inserter(survey.asics));
    survey.time = own.time;
    survey.sort();
}

void SubnetWatch::keep_unless_changed(const Sample& sample) {
    if (!index_) return close();

    std::uint64_t signs = 0;
    bool has_silence = false;
    for (const PortSample& port : sample.ports) {
        if (port.id.is_local() || port.subnet != *index_) continue;

        const bool is_silent = port.outcome == PortSample::Outcome::silent;
        signs += is_silent ? port.id.guid.value + port.id.number
                           : port.counters[Counter::link_downed].value_or(Reading{}).raw;
        has_silence = has_silence || is_silent;
    }

    // Silence that comes with a fresh topology may be a change that the subnet manager has yet to see.
    if (has_silence) good_until_ = std::min(good_until_, Clock::now() + seconds(10));
    is_current_ = is_current_ && signs_.value_or(signs) == signs;
    signs_ = signs;
    session_->engine().forget_silent_agents();
}

void SubnetWatch::close() {
    is_current_ = false;
    session_.reset();
}

}  // namespace diag
