// The documents of the service's page, and what it remembers from sample to sample.
#pragma once

#include <atomic>

#include "cli/web_server.hpp"
#include "ibcollect/history_plots.hpp"
#include "render/page/page_data.hpp"

namespace diag::cli {

class LivePage {
public:
    LivePage();

    // For a server that does not outlive this. The page is there before the first sample.
    std::map<std::string, WebServer::Document> documents();

    // It adds the findings' past to `input`.
    void publish(WebServer& server, PageInput input, HistoryPlots::Source history);

private:
    void follow_findings(const Diagnosis& diagnosis, WallTime time);
    [[nodiscard]] std::string pulse() const;
    [[nodiscard]] std::shared_ptr<const Spool> whole_page(const std::shared_ptr<const Spool>& base,
                                                          const std::shared_ptr<const Spool>& update) const;

    struct {
        std::shared_ptr<const Spool> before_base, before_update, end;
    } frame_;
    HistoryPlots plots_;
    PageBase base_;
    std::shared_ptr<const Spool> base_text_;
    std::atomic<WallTime> published_{};  // the time of that sample

    std::map<std::string, PageInput::FirstSeen> first_seen_;
    std::map<std::string, PageEvent> reported_;  // with which each finding that counts began, by its ID
    std::deque<PageEvent> events_;
};

}  // namespace diag::cli
