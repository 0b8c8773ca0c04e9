#include "workflows/mesh_survey.hpp"

#include <fmt/format.h>
#include <bit>
#include <cmath>
#include <random>

#include "core/text.hpp"
#include "verbs/flow_probe.hpp"
#include "verbs/sidr.hpp"
#include "workflows/rails.hpp"

namespace diag {
namespace {

using State = MeshPair::State;
using Kind = MeshPacket::Kind;

constexpr std::uint32_t small_bits = (1U << max_small_probes) - 1;
constexpr unsigned traces_per_rail = 4;  // switches ration their ICMP answers

void add_round_trips(MeshPair& pair, std::vector<Duration> times) {
    if (times.empty()) return;

    std::ranges::sort(times);
    const auto microseconds_at = [&](std::size_t at) {
        return std::round(std::chrono::duration<double, std::micro>(times[at]).count() * 10) / 10;
    };
    pair.least_round_trip_us = microseconds_at(0);
    pair.round_trip_us = microseconds_at(times.size() / 2);
    pair.tail_round_trip_us = microseconds_at(times.size() * 99 / 100);
}

// Even its quickest probe took far longer than the pair's.
bool is_late(const FlowBits& flow, Duration quickest) {
    return flow.echoed != 0 && flow.quickest > std::max<Duration>(10 * quickest, quickest + milliseconds(5));
}

Losses losses_in(std::uint32_t sent, std::uint32_t arrived) {
    return {static_cast<std::uint32_t>(std::popcount(sent)),
            static_cast<std::uint32_t>(std::popcount(sent & ~arrived))};
}

std::optional<std::string> if_told(const std::string& name) {
    return name.empty() ? std::nullopt : std::optional(name);
}

bool is_unicast(const IpAddress& address) {
    if (address.is_ipv4()) return address.bytes[12] != 0 && address.bytes[12] < 224;
    return !address.is_zero() && address.bytes[0] != 0xFF;
}

struct Job {
    MeshPair pair;
    const Rail* rail = nullptr;
    ProbeWay way{};
    std::uint16_t gid_index = 0;
    bool routed = false;
    bool answers_ip = false;
    bool done = false;

    void end(State state) {
        pair.state = state;
        done = true;
    }
};

class MeshSurveyor {
public:
    MeshSurveyor(const std::vector<Rail>& rails, const MeshOptions& options)
        : rails_(rails), options_(options), pacer_(options.packets_per_second) {}

    Mesh run() && {
        plan();
        if (jobs_.empty())
            fail(mesh_.errors.empty() ? Error{Cause::usage, "the only peer is this host itself"} : mesh_.errors[0]);
        probe_responders();
        probe_kernels();
        for (Job& job : jobs_) mesh_.pairs.push_back(std::move(job.pair));
        drop_repeats(mesh_.pairs);
        return std::move(mesh_);
    }

private:
    // A host outside the list probes all of it: no other would cover what it left out.
    [[nodiscard]] std::vector<std::string> chosen_peers() const {
        std::vector<std::string> all = options_.peers;
        std::ranges::sort(all, natural_less);
        std::set<std::size_t> places;
        for (std::size_t at = 0; at < all.size(); ++at) {
            if (!is_this_host(all[at], options_.host, rails_)) continue;
            for (const std::size_t place : sample_of(all.size(), at, options_.sample)) places.insert(place);
        }
        if (places.empty()) return all;
        std::vector<std::string> chosen;
        for (const std::size_t place : places) chosen.push_back(all[place]);
        return chosen;
    }

    [[nodiscard]] Job job_for(const Rail& rail, const IpAddress& to, MeshEnd peer) const {
        if (!to.is_zero()) peer.address = ip_address_of(to);
        const bool is_announced = peer.rail.has_value();
        Job job{{end_of(rail, options_.host), std::move(peer)}, &rail};
        job.pair.from.address.reset();

        // Toward a peer's rail, a job sends from its own GID, whether or not another would be nearer.
        const bool takes_the_jobs = is_announced && !rail.gids.empty() && rail.gids[0].gid.is_ipv4() == to.is_ipv4() &&
                                    rail.gids[0].gid.is_link_local() == to.is_link_local();
        if (const auto gid = takes_the_jobs ? rail.gids[0] : choose_source_gid(rail.gids, to)) {
            job.way = {gid->gid, gid->netdev.value_or(""), to, rail.traffic_class};
            job.gid_index = gid->index;
            job.pair.from.address = ip_address_of(gid->gid);
        }

        if (!rail.is_active())
            job.end(State::port_down);
        else if (!job.pair.from.address || to.is_zero())
            job.end(State::no_address);
        else if (const auto route = route_of(job.way))
            job.routed = route->gateway.has_value();
        else
            job.end(State::no_route);
        return job;
    }

    static bool is_on_link(const Job& job) { return !job.done && !job.routed; }

    // Rails on subnets of their own need not reach each other's.
    void add_address(const IpAddress& to, const MeshEnd& peer) {
        std::vector<Job> jobs;
        for (const Rail& rail : rails_) jobs.push_back(job_for(rail, to, peer));
        const bool on_link = std::ranges::any_of(jobs, is_on_link);
        for (Job& job : jobs) {
            if (job.way.from != to && (!on_link || is_on_link(job) || job.pair.state == State::port_down))
                jobs_.push_back(std::move(job));
        }
    }

    // Each rail probes its counterpart: one on the same subnet, or else the one in the same place.
    void add_rails(const std::string& name, const std::vector<AnnouncedRail>& theirs) {
        for (const Rail& rail : rails_) {
            std::vector<Job> jobs;
            for (const AnnouncedRail& each : theirs) {
                Job& job =
                    jobs.emplace_back(job_for(rail, is_unicast(each.address) ? each.address : IpAddress{},
                                              {.host = name, .device = if_told(each.device), .rail = each.number}));
                if (rail.is_active() && (each.qp == 0 || !job.pair.to.address)) job.end(State::peer_port_down);
            }
            Job& best = *std::ranges::max_element(
                jobs, {}, [&](const Job& job) { return std::pair(is_on_link(job), job.pair.to.rail == rail.number); });
            if (!best.pair.to.address || best.pair.to.address != best.pair.from.address)
                jobs_.push_back(std::move(best));
        }
    }

    void plan() {
        std::vector<std::pair<std::string, std::vector<IpAddress>>> named;
        std::vector<MeshRequest> requests;
        for (const std::string& peer : chosen_peers()) {
            if (const auto address = parse_gid(peer)) {
                if (!is_unicast(*address)) fail({Cause::usage, quote(peer) + " is not the address of one host"});
                add_address(*address, {});
            } else if (!is_this_host(peer, options_.host, rails_)) {
                auto addresses = addresses_of_name(peer);
                std::erase_if(addresses, [](const IpAddress& each) { return !is_unicast(each); });
                if (addresses.empty()) {
                    mesh_.errors.push_back({Cause::not_found, "the name " + quote(peer) + " does not resolve"});
                    continue;
                }
                const IpAddress any = parse_gid(addresses[0].is_ipv4() ? "0.0.0.0" : "::").value_or(IpAddress{});
                const auto gid_index =
                    static_cast<std::uint8_t>(rails_[0].has_named_gid ? rails_[0].gids[0].index + 1 : 0);
                requests.push_back({{.from = any, .to = addresses[0]}, {Kind::hello, new_session(), gid_index}});
                named.emplace_back(peer, std::move(addresses));
            }
        }

        greet(requests, true);
        for (std::size_t at = 0; at < named.size(); ++at) {
            const auto& [name, addresses] = named[at];
            if (const auto& welcome = requests[at].answer; welcome && !welcome->rails.empty()) {
                add_rails(name, welcome->rails);
                continue;
            }
            for (const IpAddress& address : addresses) add_address(address, {.host = name});
        }

        complain_of_other_networks();
        named_only_ = std::ranges::all_of(jobs_, [](const Job& job) { return job.pair.to.host.has_value(); });
    }

    // Without a responder, a name leads to its own address, which may be outside the VLAN that the job uses.
    void complain_of_other_networks() {
        const auto job = std::ranges::find_if(jobs_, [](const Job& each) {
            return !each.done && each.pair.to.host && each.rail->has_named_gid &&
                   each.way.netdev != each.rail->gids[0].netdev;
        });
        if (job != jobs_.end())
            complain(*job, {Cause::not_found,
                            fmt::format("it is probed on {}, but the job's GID is on {}", job->way.netdev,
                                        job->rail->gids[0].netdev.value_or("")),
                            "Start a responder there, or give its address on that network"});
    }

    void greet(std::vector<MeshRequest>& requests, bool may_be_starting) {
        const bool patient = may_be_starting && options_.gather;
        exchange(requests, options_.udp_port, patient ? *options_.gather : options_.wait, patient, pacer_);
    }

    std::uint64_t new_session() { return std::uint64_t{random_()} << 32 | random_(); }

    void note(const char* text) { mesh_.add({.notes = {text}}); }

    // Null if the rail cannot send datagrams. The kernel may still be able to probe for it.
    DatagramPort* port_of(const Rail& rail) {
        const auto [entry, is_new] = ports_.try_emplace(&rail);
        auto& port = entry->second;
        if (!is_new) return port.get();
        const auto opened = capture([&] { port = std::make_unique<DatagramPort>(rail.port, options_.flows); });
        if (!opened && opened.error().cause != Cause::unsupported)
            mesh_.errors.push_back(opened.error().in(rail.port.label()));
        if (!opened && opened.error().cause == Cause::unsupported)
            note("An adapter lets programs send no datagrams, so only the peers' kernels were probed from it");
        if (opened && !port->spreads_flows())
            note(
                "An adapter is not known to spread its datagrams over the paths, so each of its pairs counts as one "
                "flow");
        return port.get();
    }

    void probe_responders() {
        std::vector<Job*> greeted, served;
        std::vector<MeshRequest> hellos, tallies;
        for (Job& job : jobs_) {
            const DatagramPort* port = job.done ? nullptr : port_of(*job.rail);
            if (port == nullptr) continue;
            job.pair.from.mtu_bytes = port->mtu();
            greeted.push_back(&job);
            hellos.push_back({job.way,
                              {.session = new_session(),
                               .sequence = job.rail->service_level,
                               .qp = port->qp_number(),
                               .traffic_class = job.rail->traffic_class}});
        }

        greet(hellos, !named_only_);
        std::vector<FlowRun> runs;
        std::vector<unsigned> routers;
        for (std::size_t at = 0; at < hellos.size(); ++at) {
            Job& job = *greeted[at];
            const auto& welcome = hellos[at].answer;
            job.answers_ip = welcome || hellos[at].refused;
            if (!welcome) continue;

            if (!job.pair.to.host) job.pair.to.host = if_told(welcome->host);
            const auto theirs = std::ranges::find(welcome->rails, job.way.to, &AnnouncedRail::address);
            if (theirs == welcome->rails.end() || theirs->qp <= kernel_qp) continue;

            job.pair.to = {job.pair.to.host, theirs->device.empty() ? job.pair.to.device : theirs->device,
                           job.pair.to.address, theirs->number, theirs->mtu};
            DatagramPort* port = port_of(*job.rail);
            runs.push_back({port,
                            {job.way.to, theirs->qp, job.gid_index, job.rail->traffic_class, job.rail->service_level},
                            welcome->session,
                            std::min(port->mtu(), theirs->mtu),
                            std::vector<FlowBits>(options_.flows)});
            tallies.push_back({job.way, {Kind::ask_tally, welcome->session}});
            routers.push_back(static_cast<unsigned>(initial_hop_limit - welcome->hop_limit));
            served.push_back(&job);
        }

        send_flows(runs, options_.count, options_.wait, pacer_);
        exchange(tallies, options_.udp_port, options_.wait, false, pacer_);
        for (std::size_t at = 0; at < runs.size(); ++at) {
            Job& job = *served[at];
            // Without a tally, loss may only mean that the responder has ended.
            const auto& tally = tallies[at].answer;
            if (runs[at].error)
                complain(job, *runs[at].error);
            else if (!tally)
                complain(job, {Cause::timeout, "the responder stopped answering", "Let it run for longer"});
            else
                conclude(job, runs[at], *tally, routers[at]);
        }
    }

    void complain(const Job& job, const Error& error) {
        mesh_.errors.push_back(error.in(job.rail->port.label() + " to " + printable(job.pair.to.label())));
    }

    void conclude(Job& job, const FlowRun& run, const MeshPacket& tally, unsigned routers) {
        std::vector<MeshPath> flows;
        MeshPath all;
        Losses echoes;
        const Duration quickest = std::ranges::min(run.flows, {}, &FlowBits::quickest).quickest;
        for (std::size_t at = 0; at < run.flows.size(); ++at) {
            const std::uint32_t sent = run.flows[at].sent;
            const std::uint32_t echoed = run.flows[at].echoed;
            const std::uint32_t arrived = echoed | (at < tally.arrived.size() ? tally.arrived[at] : 0);
            flows.push_back({{},
                             {sent != 0 ? 1U : 0U, (sent & ~arrived) != 0 ? 1U : 0U},
                             losses_in(sent & small_bits, arrived),
                             losses_in(sent & ~small_bits, arrived)});
            if (is_late(run.flows[at], quickest)) flows.back().slow = 1;
            all += flows.back();
            echoes += losses_in(arrived, echoed);
        }

        const std::uint32_t lost = all.small.lost + all.full.lost;
        if (all.small.sent == 0 || all.full.sent == 0)
            return complain(job, {Cause::io, "the datagrams did not leave the port"});
        if (lost + echoes.lost > 0 && (tally.overrun || run.port->overruns() > 0))
            return complain(job, {Cause::busy, "a host fell behind, so the loss says nothing about the network",
                                  "Probe at a lower rate"});

        MeshPair& pair = job.pair;
        pair.small = all.small;
        pair.full = all.full;
        pair.flows = run.port->spreads_flows() ? all.flows : Losses{1, std::min(all.flows.lost, 1U)};
        pair.echoes = echoes;
        add_round_trips(pair, run.round_trips);

        // Datagrams are never sent again, so a stray loss is shown but is no fault.
        job.end(lost + echoes.lost > 2 || all.full.lost == all.full.sent ? State::lossy : State::ok);
        if (echoes.sent == 0) job.end(State::ip_only);

        const bool has_bad_flows = (pair.state == State::lossy && lost > 0) || all.slow >= 3U;
        if (!has_bad_flows || !run.port->spreads_flows() || routers == 0 || routers > max_mesh_hops ||
            traced_[job.rail]++ >= traces_per_rail)
            return;

        std::vector<FlowId> ids;
        for (std::size_t at = 0; at < flows.size(); ++at) ids.push_back(run.port->flow_id(at));
        const auto hops = trace_flows(job.way, ids, routers, pacer_);
        std::map<std::vector<std::string>, MeshPath> paths;
        for (std::size_t at = 0; at < flows.size(); ++at)
            paths.try_emplace(hops[at], MeshPath{hops[at]}).first->second += flows[at];
        for (auto& entry : paths) pair.paths.push_back(std::move(entry.second));
    }

    std::pair<std::vector<Job*>, std::vector<ProbeWay>> jobs_where(const auto& wanted) {
        std::pair<std::vector<Job*>, std::vector<ProbeWay>> found;
        for (Job& job : jobs_) {
            if (!wanted(job)) continue;
            found.first.push_back(&job);
            found.second.push_back(job.way);
        }
        return found;
    }

    void probe_kernels() {
        const auto [jobs, ways] = jobs_where([](const Job& job) { return !job.done; });
        const auto results = ask_kernels(ways, 2 * options_.count, options_.wait, pacer_);
        for (std::size_t at = 0; at < jobs.size(); ++at) {
            Job& job = *jobs[at];
            const SidrResult& result = results[at];
            const Losses losses{result.sent, result.sent - static_cast<unsigned>(result.round_trips.size())};
            if (result.sent > 0) job.pair.small = losses;

            add_round_trips(job.pair, result.round_trips);
            if (!result.round_trips.empty())
                job.end(losses.lost > 1 ? State::lossy : State::ok);
            else if (result.sent > 0)
                job.end(State::silent);
            else if (result.unresolved > 0)
                job.end(job.routed ? State::no_gateway : State::no_neighbour);
            else if (result.error)
                complain(job, *result.error);
        }

        const auto [silent, silent_ways] = jobs_where([](const Job& job) { return job.pair.state == State::silent; });
        const auto knocks = knock(silent_ways, options_.udp_port, pacer_);
        for (std::size_t at = 0; at < silent.size(); ++at) {
            Job& job = *silent[at];
            job.pair.ip = Losses{knocks[at].sent, knocks[at].sent - knocks[at].answered};
            if (job.answers_ip || knocks[at].alive)
                job.end(State::ip_only);
            else if (knocks[at].no_neighbour)
                job.end(State::no_neighbour);
        }
    }

    const std::vector<Rail>& rails_;
    const MeshOptions& options_;
    Pacer pacer_;
    std::random_device random_;
    std::vector<Job> jobs_;
    bool named_only_ = false;  // so every responder has had its time to start
    std::map<const Rail*, std::unique_ptr<DatagramPort>> ports_;
    std::map<const Rail*, unsigned> traced_;
    Mesh mesh_;
};

}  // namespace

std::vector<std::size_t> sample_of(std::size_t size, std::size_t own, std::size_t wanted) {
    // The next in the list probably shares a switch, and the others lie ever further away.
    const std::size_t half = size / 2, steps = size - 1 <= wanted ? half : std::max<std::size_t>(wanted / 2, 1);
    std::set<std::size_t> places;
    for (std::size_t step = 0; step < steps; ++step) {
        const std::size_t distance = 1 + (step * half / steps);
        places.insert({(own + distance) % size, (own + size - distance) % size});
    }
    return {places.begin(), places.end()};
}

Result<Mesh> survey_mesh(const std::vector<Rail>& rails, const MeshOptions& options) {
    return capture([&] { return MeshSurveyor(rails, options).run(); });
}

}  // namespace diag
