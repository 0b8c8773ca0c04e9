// The inside of the engine: who may send next, and what happens when an answer comes or does not.
#pragma once

#include <array>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <unordered_map>

#include "mad/engine.hpp"
#include "mad/way.hpp"

namespace diag {

// One agent serves one class at one address.
struct AgentKey {
    MadClass mad_class;
    Address address;

    bool operator==(const AgentKey&) const = default;
    struct Hash {
        std::size_t operator()(const AgentKey& key) const;
    };
};

struct AgentState {
    const AgentKey* key = nullptr;
    Way* way = nullptr;  // to the node before it. None for the local node, and for an address that is no route
    std::list<Exchange*> waiting;
    std::vector<std::uint32_t> open;  // transactions without an outcome, oldest first
    std::uint64_t last_answered = 0;  // the newest send that was answered, in the order of sending
    Duration slowest_answer{};
    unsigned exchanges = 0;
    bool in_rotation = false;
    bool given_up = false;
};

class Scheduler {
public:
    Scheduler(Transport& transport, EngineOptions engine_options);

    void submit(Exchange& exchange);
    void withdraw(Exchange& exchange);
    void step();
    void forget_silent_agents();
    void abandon(MadClass mad_class, const Error& error);
    [[nodiscard]] Instant now() const { return transport_.now(); }

    const EngineOptions options;
    EngineStatistics statistics;
    Instant deadline = Instant::max();
    std::function<void()> heartbeat;
    KeyFinder find_m_key;

private:
    // One send under one transaction ID.
    struct Attempt {
        Exchange* exchange;  // null once nobody waits for it
        AgentState* agent;
        std::uint64_t order;
        Instant sent;
        Instant give_up;
        Instant timer;
        bool decides;  // its timeout ends the exchange; a second copy's does not
        bool in_window = true;
        bool overdue = false;
    };

    // SMPs and all other MADs have separate windows.
    struct Kind {
        unsigned window = 0;
        unsigned in_window = 0;
        unsigned overdue = 0;  // exchanges that have left the window unanswered
        unsigned open = 0;     // attempts that the kernel holds, in the window or not
        std::optional<Duration> round_trip{};
        std::deque<AgentState*> rotation{};
        std::deque<Exchange*> probes{};
        std::vector<std::uint32_t> unexplained{};  // overdue, and perhaps held up on their way

        // For what goes by LID, on a path that we cannot see.
        std::uint64_t last_answered = 0;
        std::optional<Request> answered_get{};
        bool probing = false;
    };

    Kind& kind_of(const AgentState& agent) { return kinds_[is_smp(agent.key->mad_class) ? 0 : 1]; }
    [[nodiscard]] bool has_room(const AgentState& agent) const;
    [[nodiscard]] bool has_room_for_request(const Kind& kind) const;
    [[nodiscard]] bool has_room_for_probe(const Kind& kind) const;
    [[nodiscard]] Duration time_allowed(const Request& request) const;
    Duration time_until_overdue(const Exchange& exchange);

    void enqueue(Exchange& exchange);
    void review(AgentState& agent);
    void send_what_fits();
    [[nodiscard]] bool may_send() const;
    void send_next_of(AgentState& agent);
    void send(Exchange& exchange);
    void set_timer(std::uint32_t transaction, Attempt& attempt, Instant when);
    Attempt close(std::uint32_t transaction);

    void poll_transport();
    void on_arrival(const Arrival& arrival);
    void on_answer(Exchange& exchange, Bytes mad);
    void on_busy(Exchange& exchange);
    void on_redirect(Exchange& exchange, Bytes class_port_info);
    void on_timeout(std::uint32_t transaction);
    void on_timer(std::uint32_t transaction);

    void end_round(Exchange& exchange);
    void detach(Exchange& exchange);
    void finish(Exchange& exchange, Result<Reply> outcome);
    void fail_exchanges_of(AgentState& agent, const Error& error);
    void fail_everything(const Error& error);

    // In scheduler_ways.cpp.
    Way* way_to(const Address& address);
    void note_answer(const Attempt& attempt);
    void set_state(Way& way, Way::State state);
    void revive(Way& way);
    void explain_overdue(Kind& kind);
    bool explain(Attempt& attempt, Kind& kind);
    bool explain_directed(Attempt& attempt, Kind& kind);
    static bool leave_window(Attempt& attempt, Kind& kind, unsigned most);
    void ask_again(const Attempt& attempt);
    Task<> probe(Way& way);
    Task<> probe(Kind& kind);

    Transport& transport_;
    std::array<Kind, 2> kinds_;
    std::unordered_map<AgentKey, AgentState, AgentKey::Hash> agents_;
    std::unordered_map<std::uint32_t, Attempt> attempts_;
    std::set<std::pair<Instant, std::uint32_t>> timers_;
    std::multimap<Instant, Exchange*> backing_off_;
    std::deque<Exchange*> finished_;
    std::uint64_t sends_ = 0;
    Instant next_heartbeat_{};
    Instant next_send_{};
    Way here_;
    TaskGroup probes_;  // last, so that its exchanges go before what they use
};

}  // namespace diag
