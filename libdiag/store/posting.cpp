#include "store/posting.hpp"

#include <fmt/format.h>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "store/accounts_table.hpp"
#include "store/fabrics.hpp"
#include "store/rows.hpp"

namespace diag {
namespace {

using Condition = Account::Condition;
using Keep = Recorder::Keep;

std::uint64_t hash_of(const PortSample& port) {
    const PortFacts& facts = port.facts;
    return stable_hash(fmt::format("{} {} {} {} {} {} {}\n{}", facts.node_guid.value, facts.guid.value, facts.lid.value,
                                   static_cast<int>(facts.rate_gbps * 100), facts.peer_guid.value, facts.peer_port,
                                   facts.name, facts.peer_name)) +
           (4 * static_cast<unsigned>(facts.panel)) + static_cast<unsigned>(facts.peer_panel) +
           (64 * static_cast<unsigned>(port.peer_type));
}

constexpr int hourly_rank = 2;

// The first sample of an hour outlives the first of ten minutes, which outlives the rest.
int rank_of(const Account& before, const NewRun& run, bool is_first) {
    const auto crosses = [&](std::int64_t period) {
        return run.clock_ms / period != static_cast<std::int64_t>(before.sampled_clock_ms) / period;
    };
    if (is_first || before.samples == 0 || crosses(3'600'000)) return hourly_rank;
    return crosses(600'000) ? 1 : 0;
}

// As the database returns it.
PortId stored_id(PortId id) {
    id.host = valid_utf8(id.host);
    id.device = valid_utf8(id.device);
    return id;
}

class Posting {
public:
    Posting(Database& database, Keep keep, const Sample& sample, const Books* ahead)
        : database_(database),
          keep_(keep),
          sample_(sample),
          run_(next_run(database, sample)),
          known_(load_ports(database)) {
        Statement names = database.prepare("SELECT id, name FROM counter WHERE id >= ?");
        for (names.with(first_driver_counter); names.next();)
            ids_.by_name.emplace(names.text(1), names.as<std::uint32_t>(0));

        for (const auto& [id, port] : known_) last_row_ = std::max(last_row_, port.row);
        has_links_ = database.prepare("SELECT 1 FROM link").next();
        if (ahead != nullptr) ahead_ = ahead->pages(ids_);
    }

    Recorder::Booked book(milliseconds remember) {
        Recorder::Booked booked{};
        identify_fabrics();
        for (const StoredFabric& fabric : fabrics_) booked.fabric_names.push_back(fabric.name);

        booked.totals.reserve(sample_.ports.size());
        updates_.reserve(sample_.ports.size());
        for (const PortSample& port : sample_.ports) booked.totals.push_back(book_listed(port));
        for (auto& [id, known] : known_) {
            if (!known.listed) book_missing(id, known);
        }
        std::ranges::sort(updates_, {}, [](const Update& update) { return update.known->row; });

        booked.vanished = vanished(remember);
        booked.has_news = std::ranges::any_of(updates_, [](const Update& update) {
            return update.has_new_facts || std::ranges::any_of(update.entries, [](const Entry& entry) {
                       return std::string_view(entry.kind) != "level";
                   });
        });
        return booked;
    }

    void write() {
        if (keep_ == Keep::nothing) return;

        database_.prepare("UPDATE progress SET last_run = ?, time_ms = ?, clock_ms = ?, boot_id = ?, since_boot_ms = ?")
            .with(run_.id, run_.time_ms, run_.clock_ms, sample_.boot_id, sample_.since_boot.count())
            .run();
        Statement name = database_.prepare("INSERT OR IGNORE INTO counter VALUES (?, ?)");
        for (const CounterSpec& spec : all_counters()) name.with(static_cast<int>(spec.id), spec.name).run();
        for (const auto& [id, text] : ids_.added) name.with(id, text).run();

        write_accounts();
        write_links();
        write_fabrics();
        if (keep_ != Keep::accounts_only) write_history();
    }

    [[nodiscard]] Books books(bool were_stored) const {
        std::size_t account_bytes = 0;
        for (const Update& update : updates_) account_bytes += update.known->account.size();

        Books books;
        books.reserve(updates_.size(), account_bytes);
        for (const Update& update : updates_) books.add(*update.id, update.known->account, update.entries);
        books.close(ids_, were_stored);
        return books;
    }

    [[nodiscard]] std::vector<Recorder::UnstoredGrowth> growth() const {
        std::map<std::int64_t, std::string> names;
        for (const CounterSpec& spec : all_counters()) names[static_cast<int>(spec.id)] = spec.name;
        for (const auto& [name, id] : ids_.by_name) names[id] = name;

        std::vector<Recorder::UnstoredGrowth> found;
        for (const Update& update : updates_) {
            for (const Entry& entry : update.entries) {
                if (update.port != nullptr && entry.amount)
                    found.push_back({static_cast<std::size_t>(update.port - sample_.ports.data()),
                                     {names[entry.counter], *entry.amount}});
            }
        }
        return found;
    }

private:
    struct Update {
        const PortId* id;
        KnownPort* known;
        const PortSample* port = nullptr;  // null if it is gone
        bool has_new_facts = false;
        std::optional<int> rank{};  // set if it has a sample
        std::vector<Entry> entries{};
        std::array<std::uint64_t, sampled_counters.size()> grown{};
        std::uint64_t traffic_gaps = 0, wait_gaps = 0;
    };

    void identify_fabrics() {
        std::vector<Resemblance> resemblances(sample_.subnets.size());
        for (const PortSample& port : sample_.ports) {
            if (port.id.is_local() || port.subnet >= resemblances.size()) continue;

            const auto known = known_.find(port.id);
            resemblances[port.subnet].add(port, known == known_.end() ? 0 : known->second.fabric);
        }

        for (std::size_t subnet = 0; subnet < resemblances.size(); ++subnet) {
            fabrics_.push_back(identify_fabric(database_, sample_.subnets[subnet], resemblances[subnet], fabrics_));
            if (fabrics_.back().is_new && has_links_) adopt_old_ports(subnet);
        }
    }

    // Those from before the history had fabrics.
    void adopt_old_ports(std::size_t subnet) {
        std::set<Guid> seeds;
        for (const PortSample& port : sample_.ports) {
            if (!port.id.is_local() && port.subnet == subnet) seeds.insert({port.id.guid, port.facts.peer_guid});
        }

        const std::set<Guid> guids = unassigned_guids_around(database_, std::move(seeds));
        for (auto& [id, known] : known_) {
            if (id.is_local() || known.fabric != 0 || !guids.contains(id.guid)) continue;

            known.fabric = fabrics_[subnet].id;
            adopted_.push_back(&known);
        }
    }

    [[nodiscard]] std::string_view source_of(const PortSample& port) const {
        if (port.id.is_local()) return sample_.local_source;
        return port.subnet < sample_.subnets.size() ? sample_.subnets[port.subnet].source : std::string_view();
    }

    // The subnet that should have listed a port, or 0 for a local one. None if this sample did not look there.
    [[nodiscard]] std::optional<std::size_t> misser_of(const PortId& id, const KnownPort& known,
                                                       const Account& account) const {
        const auto is_its_source = [&](const std::string& source) {
            return !source.empty() && account.source == stable_hash(source);
        };
        if (id.is_local()) return is_its_source(sample_.local_source) ? std::optional<std::size_t>(0) : std::nullopt;

        for (std::size_t subnet = 0; subnet < fabrics_.size(); ++subnet) {
            if (fabrics_[subnet].id == known.fabric && is_its_source(sample_.subnets[subnet].source)) return subnet;
        }
        return std::nullopt;
    }

    // Takes the counts from the books that are ahead, and gives their entries. What the file knows of the port stays.
    std::optional<std::vector<Entry>> catch_up(const PortId& id, Account& account) {
        const auto page = ahead_.find({"", id.device, id.guid, id.number});
        if (page == ahead_.end() || (keep_ == Keep::history && page->second.account.samples < account.samples))
            return std::nullopt;

        Account& newer = page->second.account;
        newer.condition = account.condition;
        newer.source = account.source;
        newer.facts = account.facts;
        newer.sampled_clock_ms = account.sampled_clock_ms;
        account = std::move(newer);
        return std::move(ahead_.extract(page).mapped().entries);
    }

    Totals book_listed(const PortSample& port) {
        const auto [entry, is_new] = known_.try_emplace(stored_id(port.id));
        KnownPort& known = entry->second;
        if (std::exchange(known.listed, true)) return {};  // two ports claim one GUID: neither may overwrite the other
        if (is_new) known = {.row = ++last_row_, .listed = true, .is_new = true};
        if (known.row >= 1 << port_id_bits) fail({Cause::unsupported, "the history is full: it holds a million ports"});
        if (!port.id.is_local() && port.subnet < fabrics_.size()) known.fabric = fabrics_[port.subnet].id;

        Account account = is_new ? Account{.epoch = port.epoch} : known.decoded();
        auto earlier = catch_up(entry->first, account);
        Update& update = updates_.emplace_back(Update{&entry->first, &known, &port});
        Totals totals = book_into(account, update);
        if (earlier) prepend_entries(update.entries, std::move(*earlier));

        known.account = account.encode();
        known.account.shrink_to_fit();
        return totals;
    }

    Totals book_into(Account& account, Update& update) {
        const PortSample& port = *update.port;
        const std::uint64_t facts = hash_of(port);
        update.has_new_facts = std::exchange(account.facts, facts) != facts || !has_links_;
        if (!source_of(port).empty()) account.source = stable_hash(source_of(port));
        if (port.local && port.local->virtual_function) account.source = 0;  // they come and go with their containers
        if (port.outcome == PortSample::Outcome::silent) book_condition(account, Condition::silent, update.entries);
        if (port.outcome != PortSample::Outcome::read) return {.resets = account.resets};

        if (update.known->is_new && !port.up) account.condition = Condition::down;  // an unused port is no event
        book_condition(account, port.up ? Condition::up : Condition::down, update.entries);
        update.rank = rank_of(account, run_, update.known->is_new);
        if (keep_ == Keep::window && update.rank < hourly_rank) update.rank.reset();
        account.sampled_clock_ms = static_cast<std::uint64_t>(run_.clock_ms);

        Totals totals = update_totals(account, port, ids_, update.entries);
        std::ranges::transform(sampled_counters, update.grown.begin(), [&](Counter counter) {
            const Tally* tally = account.find(static_cast<std::uint32_t>(counter));
            return tally == nullptr ? 0 : tally->grown;
        });
        update.traffic_gaps = account.traffic_gaps;
        update.wait_gaps = account.wait_gaps;
        return totals;
    }

    // Its link is down if either end says so. Otherwise all we know is that it cannot be reached.
    [[nodiscard]] bool is_down(const PortId& id, const KnownPort& known, std::size_t subnet) const {
        if (id.is_local()) return false;

        const std::set<PortId>& down = sample_.subnets[subnet].down;
        Statement cable = database_.prepare(
            "SELECT peer_guid, peer_port FROM link WHERE port = ? AND peer_guid NOT NULL ORDER BY run DESC");
        return down.contains(id) || (cable.with(known.row).next() &&
                                     down.contains({.guid = cable.guid(0), .number = cable.as<PortNumber>(1)}));
    }

    void book_missing(const PortId& id, KnownPort& known) {
        Account account = known.decoded();
        const auto earlier = catch_up(id, account);
        Update update{.id = &id, .known = &known, .entries = earlier.value_or(std::vector<Entry>())};

        const Condition before = account.condition;
        if (const auto subnet = misser_of(id, known, account); subnet && before != Condition::down)
            book_condition(account, is_down(id, known, *subnet) ? Condition::down : Condition::silent, update.entries);
        if (!earlier && account.condition == before) return;

        known.account = account.encode();
        known.seen_clock_ms = run_.clock_ms;
        updates_.push_back(std::move(update));
    }

    // A port whose far end now has another cable has been moved or replaced, and is not missed.
    std::vector<Vanished> vanished(milliseconds remember) {
        std::vector<Vanished> gone;
        std::set<PortId> far_ends;
        Statement link = database_.prepare(
            "SELECT node_type, node_guid, guid, name, lid, rate_gbps, peer_guid, peer_port, peer_name, panel, "
            "peer_panel,"
            " peer_type FROM link WHERE port = ? ORDER BY peer_guid IS NULL, run DESC LIMIT 1");

        for (const auto& [id, known] : known_) {
            const milliseconds age(run_.clock_ms - known.seen_clock_ms);
            const auto subnet = known.listed || age >= remember ? std::nullopt : misser_of(id, known, known.decoded());
            if (!subnet || !link.with(known.row).next()) continue;

            gone.push_back({id, facts_in(link, 0), sample_.time - age, parse_node_type(link.text(11)), *subnet});
            far_ends.insert(gone.back().facts.peer());
        }

        std::set<PortId> recabled;
        for (const PortSample& port : sample_.ports) {
            if (port.facts.peer_guid && far_ends.contains(port.id)) recabled.insert(port.id);
        }
        std::erase_if(gone, [&](const Vanished& port) { return recabled.contains(port.facts.peer()); });
        return gone;
    }

    void write_accounts() {
        Statement insert =
            database_.prepare("INSERT INTO port VALUES (?1, ?6, ?7, ?8, ?9, ?2, ?2, ?3, ?4, nullif(?5, 0))");
        Statement replace = database_.prepare(
            "UPDATE port SET first_run = coalesce(first_run, ?2), last_run = coalesce(?2, last_run), seen_clock_ms = "
            "?3,"
            " account = ?4, fabric = nullif(?5, 0) WHERE id = ?1");

        for (const Update& update : updates_) {
            const KnownPort& known = *update.known;
            const auto sampled = update.rank ? std::optional(run_.id) : std::nullopt;
            const PortId& id = *update.id;
            if (known.is_new) {
                insert
                    .with(known.row, sampled, run_.clock_ms, Bytes(known.account), known.fabric, id.host, id.device,
                          id.guid, id.number)
                    .run();
            } else {
                replace.with(known.row, sampled, run_.clock_ms, Bytes(known.account), known.fabric).run();
            }
        }
    }

    void write_links() {
        Statement link = database_.prepare(
            "INSERT INTO link VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0), nullif(?, 0), ?, nullif(?, 0), ?, ?, ?, ?)");
        Statement forget = database_.prepare("DELETE FROM link WHERE port = ? AND (? OR peer_guid IS NULL)");

        for (const Update& update : updates_) {
            if (!update.has_new_facts) continue;

            const PortFacts& facts = update.port->facts;
            if (keep_ == Keep::accounts_only) forget.with(update.known->row, facts.peer_guid ? 1 : 0).run();
            link.with(update.known->row, run_.id, run_.time_ms, name_of(facts.node_type), facts.node_guid, facts.guid,
                      facts.name, facts.lid.value, facts.rate_gbps, facts.peer_guid, facts.peer_port, facts.peer_name,
                      static_cast<int>(facts.panel), static_cast<int>(facts.peer_panel),
                      name_of(update.port->peer_type))
                .run();
        }
    }

    void write_fabrics() {
        Statement adopt = database_.prepare("UPDATE port SET fabric = ? WHERE id = ?");
        for (const KnownPort* known : adopted_) adopt.with(known->fabric, known->row).run();

        for (std::size_t subnet = 0; subnet < fabrics_.size(); ++subnet) {
            if (fabrics_[subnet].id == 0) continue;

            write_fabric(database_, fabrics_[subnet], sample_.subnets[subnet]);
            if (keep_ == Keep::history)
                write_changes(database_, run_.id, sample_.time, fabrics_[subnet], sample_.subnets[subnet]);
        }
    }

    void write_history() {
        database_.prepare("INSERT INTO run VALUES (?, ?, ?, ?, ?)")
            .with(run_.id, run_.time_ms, run_.clock_ms, sample_.duration.count(), sample_.problems.size())
            .run();

        Statement row = database_.prepare("INSERT INTO sample VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
        EventWriter events(database_, run_);
        if (run_.unconfirmed_ms > 0) events.write(0, {{restart_event, no_counter, run_.unconfirmed_ms}});

        for (const Update& update : updates_) {
            const std::int64_t port = update.known->row;
            if (update.rank) {
                const auto grown = [&](std::size_t column) {
                    return update.port->counters[sampled_counters.at(column)] ? std::optional(update.grown.at(column))
                                                                              : std::nullopt;
                };
                row.with(sample_id(run_.id, port), grown(0), grown(1), grown(2), grown(3), grown(4),
                         update.traffic_gaps, update.wait_gaps, update.rank)
                    .run();
            }
            events.write(port, update.entries);
        }
    }

    Database& database_;
    Keep keep_;
    const Sample& sample_;
    bool has_links_ = true;  // a file of accounts from before they were kept has none
    NewRun run_;
    KnownPorts known_;
    CounterIds ids_;
    std::int64_t last_row_ = 0;
    std::map<PortId, Books::Page> ahead_;
    std::vector<StoredFabric> fabrics_;  // one for each subnet
    std::vector<const KnownPort*> adopted_;
    std::vector<Update> updates_;
};

}  // namespace

Recorder::Booked post_sample(Database& database, Keep keep, const Sample& sample, const Recorder::Options& options) {
    Posting posting(database, keep, sample, options.ahead);
    Recorder::Booked booked = posting.book(options.remember);
    booked.stored = capture([&] { database.transact([&] { posting.write(); }); });

    if (options.wants_books || !booked.stored) {
        booked.books = posting.books(static_cast<bool>(booked.stored));
        booked.growth = posting.growth();
    }
    return booked;
}

}  // namespace diag
