// The data of the web page. Most of it stays the same from sample to sample, so it is a list of rows, of which a base
// has a whole set, and an update only those that differ.
#pragma once

#include "analysis/absent_nodes.hpp"
#include "analysis/course.hpp"
#include "analysis/story.hpp"
#include "checks/diagnosis.hpp"
#include "core/value.hpp"

namespace diag {

// A line of the timeline.
struct PageEvent {
    WallTime time;
    std::string kind, text;
    std::vector<PortId> ports{};
    std::string finding{};  // its ID
};
// The latest 300.
std::vector<PageEvent> events_of(const std::vector<Change>& changes);

struct PageInput {
    struct FirstSeen {
        WallTime time;
        bool is_the_start;  // of the collector, so the finding may be older
    };
    struct Live {
        milliseconds interval, sample_time;
        bool has_history;
    };

    const Snapshot& snapshot;
    const Diagnosis& diagnosis;
    std::string summary;
    std::string source;    // "Read from gpu01"
    bool is_dated = true;  // if not, the snapshot's time is only that of a file
    std::vector<std::string> remarks{};
    KnownCables earlier_cables{};
    std::vector<PageEvent> events{};
    std::map<std::string, FirstSeen> first_seen{};  // by a finding's ID
    std::optional<Live> live{};
};

struct PageContent {
    std::vector<std::string> rows;  // in JSON
    Record rest;
};
PageContent page_content(PageInput input);

Value page_value(const Course& course);

using PageSink = std::function<void(std::string_view)>;

// It keeps only the rows' hashes.
class PageBase {
public:
    PageBase() = default;
    explicit PageBase(const PageContent& content);

    // `content` is the one that it was made from.
    void write(const PageContent& content, const PageSink& sink) const;
    // None if so much differs that it is time for a new base.
    [[nodiscard]] std::optional<std::string> update_to(const PageContent& content) const;

private:
    std::string version_;
    std::vector<std::uint64_t> hashes_;
    std::vector<std::pair<std::uint64_t, std::size_t>> by_hash_;
};

}  // namespace diag
