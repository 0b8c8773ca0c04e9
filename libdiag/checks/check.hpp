// A check: a pure function from evidence to findings, with all that is said about it.
#pragma once

#include <fmt/format.h>
#include <algorithm>

#include "checks/evidence.hpp"
#include "core/text.hpp"

namespace diag {

// What a check says. It names each subject once, as judged or as not judged: a subject that it passes over in silence
// would count as healthy.
class Report {
public:
    Report(const Check& check, std::size_t most_listed) : coverage{&check}, most_listed_(most_listed) {}

    // A subject has `place()`, and `is_in_scope()` if a job can leave it out.
    void judged(const auto& subject) { coverage.judged += is_in_scope(subject) ? 1U : 0U; }
    void not_judged(const auto& subject, Missing why, std::uint64_t count = 1) {
        if (!is_in_scope(subject)) return;

        Coverage::NotJudged& entry = coverage.not_judged[why];
        entry.count += count;
        if (entry.places.size() < most_listed_) entry.places.push_back(subject.place());
    }

    // Either of those two, and whether it was the first.
    bool judged_unless(const auto& subject, std::optional<Missing> why) {
        why ? not_judged(subject, *why) : judged(subject);
        return !why;
    }

    // For a check that cannot even tell what its subjects are.
    void cannot_run(Missing why) { coverage.not_judged.try_emplace(why); }

    void add(Finding finding) { findings.push_back(std::move(finding)); }
    void add(Findings several) { std::ranges::move(several, std::back_inserter(findings)); }
    template <class Key>
    void add_all(const std::map<Key, Finding>& grouped) {
        for (const auto& [key, finding] : grouped) add(finding);
    }

    Coverage coverage;
    Findings findings;

private:
    static bool is_in_scope(const auto& subject) {
        if constexpr (requires { subject.is_in_scope(); }) return subject.is_in_scope();
        return true;
    }

    std::size_t most_listed_;
};

// A subject that has no type of its own.
struct SubjectAt {
    Place ends;

    [[nodiscard]] const Place& place() const { return ends; }
};

// `why` if the evidence is not there.
inline std::optional<Missing> unless(bool is_there, Missing why) {
    return is_there ? std::nullopt : std::optional(why);
}

struct Check {
    template <class On>
    using Judge = void (*)(const On&, Report&);

    std::string_view name;
    std::string_view title;  // in the summary
    Subject subjects;
    std::initializer_list<const Threshold*> thresholds{};
    Action action = Action::none;
    bool places_lack_links = false;  // its findings are about cables that have no link
    bool is_held = false;  // its evidence is gone once it has been read, or after a reboot, so a finding is kept

    // The explanation.
    std::string_view finds, trigger, causes, remedy;

    // By its parameter, it runs once, on each view of a fabric, on each whole fabric, or on this host.
    std::variant<Judge<Evidence>, Judge<FabricEvidence>, Judge<SubnetEvidence>, Judge<HostEvidence>> judge;
};

}  // namespace diag
