#include "core/cycles.hpp"

#include <algorithm>

namespace diag {
namespace {

using Edges = std::vector<std::vector<std::size_t>>;

// Takes away each vertex that no remaining edge leads to, until there is none.
void peel(const Edges& edges, std::vector<bool>& remains) {
    std::vector<std::size_t> entering(edges.size());
    for (std::size_t from = 0; from < edges.size(); ++from) {
        for (const std::size_t to : edges[from]) entering[to] += remains[from] ? 1U : 0U;
    }

    std::vector<std::size_t> loose;
    for (std::size_t vertex = 0; vertex < edges.size(); ++vertex) {
        if (remains[vertex] && entering[vertex] == 0) loose.push_back(vertex);
    }
    while (!loose.empty()) {
        const std::size_t from = loose.back();
        loose.pop_back();
        remains[from] = false;
        for (const std::size_t to : edges[from]) {
            if (--entering[to] == 0 && remains[to]) loose.push_back(to);
        }
    }
}

}  // namespace

Cycles find_cycles(const Edges& successors) {
    Cycles found{std::vector<bool>(successors.size(), true), {}};
    peel(successors, found.touched);

    Edges predecessors(successors.size());
    for (std::size_t from = 0; from < successors.size(); ++from) {
        for (const std::size_t to : successors[from]) {
            if (found.touched[from]) predecessors[to].push_back(from);
        }
    }
    peel(predecessors, found.touched);

    // Each vertex that is left has a successor that is left, so any walk among them comes round.
    const auto start = std::find(found.touched.begin(), found.touched.end(), true);
    if (start == found.touched.end()) return found;
    auto vertex = static_cast<std::size_t>(start - found.touched.begin());
    for (std::vector<bool> passed(successors.size()); !passed[vertex];) {
        passed[vertex] = true;
        found.one.push_back(vertex);
        vertex = *std::ranges::find_if(successors[vertex], [&](std::size_t to) -> bool { return found.touched[to]; });
    }

    found.one.erase(found.one.begin(), std::ranges::find(found.one, vertex));
    std::ranges::rotate(found.one, std::ranges::min_element(found.one));
    return found;
}

}  // namespace diag
