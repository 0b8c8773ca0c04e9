#include "workflows/reach_survey.hpp"

#include "core/text.hpp"
#include "query/discover/discovery.hpp"
#include "verbs/sidr.hpp"

namespace diag {
namespace {

using Evidence = Reach::Evidence;

Question about_guid(const std::string& asked, Guid guid, const std::vector<AddressFacts>& table,
                    const std::map<IpAddress, Sighting>& memory) {
    Question question{{.facts = {asked}, .evidence = Evidence::given, .guid = guid}};
    for (const AddressFacts& facts : table) {
        if (facts.gid->guid() != guid) continue;
        question.addresses.emplace_back(facts.address, facts.own ? Evidence::own_address : Evidence::neighbour_table);
        question.reach.facts.local_guid = facts.local_guid;
    }
    for (const auto& [address, sighting] : memory) {
        if (sighting.guid != guid) continue;
        if (std::ranges::count(table, address, &AddressFacts::address) == 0)
            question.addresses.emplace_back(address, Evidence::remembered);
        if (!question.reach.last || question.reach.last->time < sighting.time) question.reach.last = sighting;
    }
    return question;
}

std::vector<Question> gather(Sysfs& sysfs, const ReachOptions& options) {
    const std::map<IpAddress, Sighting>& memory = options.memory;
    const auto guid_in = [](const std::string& word) {
        return starts_with_any_case(word, "0x") || word.size() >= 16 ? parse_guid(word).value_or(Guid{}) : Guid{};
    };
    const auto about = [&](const AddressFacts& facts) {
        const auto last = memory.find(facts.address);
        return first_look(facts, last == memory.end() ? std::nullopt : std::optional(last->second));
    };

    std::vector<std::string> addresses = options.asked;
    std::erase_if(addresses, [&](const std::string& word) { return static_cast<bool>(guid_in(word)); });
    const std::vector<AddressFacts> found = look_up(addresses, sysfs, options.lookup).or_throw();
    const std::vector<AddressFacts> table = ipoib_addresses(options.lookup).or_throw();
    std::vector<Question> questions;
    questions.reserve(options.asked.size());
    auto next = found.begin();
    for (const std::string& word : options.asked)
        questions.push_back(guid_in(word) ? about_guid(word, guid_in(word), table, memory) : Question{about(*next++)});
    if (!options.learn) return questions;
    for (const AddressFacts& facts : table) questions.push_back({about(facts), false});
    return questions;
}

// A neighbour entry says nothing of RDMA, so each RoCE peer's kernel is asked.
void ask_roce_peers(std::vector<Question>& questions) {
    using Answer = AddressFacts::Answer;
    using Verdict = Reach::Verdict;

    std::vector<Question*> asked;
    std::vector<ProbeWay> ways;
    for (Question& question : questions) {
        const AddressFacts& facts = question.reach.facts;
        if (!facts.roce || facts.own || question.reach.verdict == Verdict::not_connected) continue;
        asked.push_back(&question);
        ways.push_back({facts.roce->second.gid, facts.netdev, facts.address});
    }

    Pacer pacer(1000);
    const std::vector<SidrResult> results = ask_kernels(ways, 4, seconds(3), pacer);
    for (std::size_t at = 0; at < asked.size(); ++at) {
        Reach& reach = asked[at]->reach;
        const SidrResult& result = results[at];
        if (!result.round_trips.empty()) {
            reach.verdict = Verdict::connected;
            reach.reason = "its kernel answers over RoCE";
            asked[at]->round_trip_us =
                std::chrono::ceil<std::chrono::microseconds>(std::ranges::min(result.round_trips)).count();
        } else if (reach.facts.answer >= Answer::resolved && result.sent > 0) {
            reach.verdict = Verdict::not_answering_rdma;
            reach.reason = "it answers over IP, but not over RoCE: check its RDMA device, and the path to it";
        } else if (reach.facts.answer >= Answer::resolved) {
            reach.verdict = Verdict::unknown;
            reach.reason = "it answers over IP, but RoCE could not be tried: " +
                           (result.error ? result.error->text() : "the address no longer resolves");
        }
    }
}

// One sweep for each local port that an address is reached through: the rails of a host may be separate subnets.
void ask_fabric(const PortAccess& access, const NameMap& names, const ReachOptions& options, ReachSurvey& survey) {
    std::vector<Question>& questions = survey.questions;
    if (std::ranges::none_of(questions,
                             [](const Question& question) { return static_cast<bool>(question.reach.guid); }))
        return;

    const Inventory inventory = read_inventory(access.sysfs, access.selector.device).or_throw();
    const LocalPort usual = choose_port(inventory, access.selector, Purpose::subnet).or_throw();
    const std::vector<LocalPort> ports = ports_matching(inventory, access.selector).or_throw();

    std::map<const LocalPort*, std::vector<Question*>> groups;
    for (Question& question : questions) {
        const auto own = std::ranges::find(ports, question.reach.facts.local_guid, &LocalPort::guid);
        const bool has_own = own != ports.end() && own->has_subnet() && own->label() != usual.label();
        if (question.reach.guid) groups[has_own ? &*own : &usual].push_back(&question);
    }

    for (const auto& [port, group] : groups) {
        const auto session = access.open(*port);
        auto swept = session->run(discover(*session, {.ask_fdr10 = options.ask_fdr10}));
        if (!swept && groups.size() == 1) fail(swept.error());
        if (!swept) {
            survey.errors.push_back(swept.error());
            for (Question* question : group) question->reach.reason = port->label() + " cannot sweep its subnet";
            continue;
        }

        const auto topology = std::make_shared<const Topology>(std::move(*swept));
        TaskGroup tasks;
        for (Question* question : group) {
            question->topology = topology;
            tasks.add(find_on_fabric(question->reach, *session, access.sysfs, *topology, names));
        }
        session->run(tasks.join());
    }
}

}  // namespace

Result<ReachSurvey> survey_reach(const PortAccess& access, const NameMap& names, const ReachOptions& options) {
    return capture([&] {
        ReachSurvey survey{gather(access.sysfs, options)};
        if (!options.lookup.saved) ask_roce_peers(survey.questions);
        ask_fabric(access, names, options, survey);
        for (const Question& question : survey.questions) {
            if (!question.topology) continue;
            if (const auto seen = sighting_of(question.reach, *question.topology, names, wall_now()))
                survey.sightings.push_back(*seen);
        }
        return survey;
    });
}

}  // namespace diag
