#include "query/discover/paths.hpp"

#include <algorithm>

#include "mad/sa.hpp"

namespace diag {
namespace {

constexpr std::size_t most_single_requests = 64;

Selection from_here(const Session& session) {
    return Selection()
        .where(PathRecord::by_sgid, session.port().gid.value_or(Gid{}))
        .where(PathRecord::by_path_count, 1)
        .where(PathRecord::by_reversible, 1);
}

Task<> learn_path(Session& session, Lid lid, Paths& paths, Result<void>& outcome) {
    if (!outcome) co_return;
    const auto path = co_await sa_get<PathRecord>(session.engine(), *session.sa_address(),
                                                  from_here(session).where(PathRecord::by_dlid, lid.value));
    if (path) paths.levels[lid] = path->sl();
    if (!path && path.error().cause == Cause::not_found) paths.levels[lid].reset();
    if (!path && path.error().cause != Cause::not_found) outcome = path.error();
}

}  // namespace

void Paths::renew(const LocalPort& port, WallTime now) {
    const Lid manager = port.sm_lid.value_or(Lid{});
    if (manager == sm_lid && now >= since && now - since <= std::chrono::hours(1)) return;

    for (const auto& [lid, level] : std::exchange(levels, {})) {
        if (level) last_known[lid] = *level;
    }
    since = now;
    sm_lid = manager;
}

void Paths::forget_moved(const Topology& before, const Topology& now) {
    for (const Node& node : now.nodes) {
        const auto was = before.find(node.guid());
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            if (was && number <= before.nodes[*was].port_count() && before.nodes[*was].lid(number) == node.lid(number))
                continue;

            levels.erase(node.lid(number));
            last_known.erase(node.lid(number));
        }
    }
}

std::optional<std::uint8_t> Paths::level_to(Lid lid) const {
    if (const auto found = levels.find(lid); found != levels.end() && found->second) return found->second;
    const auto old = last_known.find(lid);
    return old == last_known.end() ? std::nullopt : std::optional(old->second);
}

Task<Result<Paths>> read_all_paths(Session& session, std::optional<Lid> source) {
    const auto sa = session.sa_address();
    if (!sa) co_return sa.error();
    const Task<> watch = session.watch_manager();
    const Selection selection =
        source ? Selection().where(PathRecord::by_slid, source->value).where(PathRecord::by_path_count, 1)
               : from_here(session);
    const auto records = co_await sa_table<PathRecord>(session.engine(), *sa, selection);
    if (!records) co_return records.error();
    Paths paths;
    for (const PathRecord& path : *records) paths.levels.emplace(path.dlid(), path.sl());
    co_return paths;
}

Task<Result<void>> learn_paths(Session& session, const std::vector<Lid>& lids, Paths& paths) {
    std::vector<Lid> unknown;
    std::ranges::copy_if(lids, std::back_inserter(unknown), [&](Lid lid) { return !paths.levels.contains(lid); });
    if (unknown.empty()) co_return Result<void>();
    if (const auto sa = session.sa_address(); !sa) co_return sa.error();
    Result<void> outcome;
    if (unknown.size() <= most_single_requests) {
        co_await for_each_index(unknown.size(), spec_of(MadClass::administration).window,
                                [&](std::size_t at) { return learn_path(session, unknown[at], paths, outcome); });
        co_return outcome;
    }
    auto all = co_await read_all_paths(session);
    if (!all) co_return all.error();
    paths.levels = std::move(all->levels);
    for (const Lid lid : lids) paths.levels.try_emplace(lid);
    co_return outcome;
}

}  // namespace diag
