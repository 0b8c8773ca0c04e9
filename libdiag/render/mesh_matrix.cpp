#include "render/mesh_matrix.hpp"

#include "core/text.hpp"

namespace diag {
namespace {

std::uint64_t percent_lost(const MeshPair& pair) {
    Losses all = pair.small.value_or(Losses{});
    all += pair.full.value_or(Losses{});
    if (pair.state != MeshPair::State::lossy || all.lost <= 2) return 0;
    return std::max<std::uint64_t>(1, 100ULL * all.lost / std::max(all.sent, 1U));
}

auto badness_of(const MeshPair& pair) {
    return std::tuple(pair.state != MeshPair::State::ok, pair.state, percent_lost(pair), -pair.gbps.value_or(0));
}

struct MatrixLine {
    std::string label;
    std::size_t faults = 0;
    std::optional<std::size_t> index;
};

}  // namespace

MeshMatrix matrix_of(const std::vector<MeshPair>& pairs, bool by_host, std::size_t most) {
    const auto key_of = [&](const MeshEnd& end) {
        return by_host && end.host ? *end.host : end.address.value_or(end.label());
    };

    std::map<std::string, MatrixLine, decltype(&natural_less)> lines(natural_less);
    for (const MeshPair& pair : pairs) {
        for (const MeshEnd* end : {&pair.from, &pair.to}) {
            MatrixLine& line = lines[key_of(*end)];
            if (line.label.empty() || end->device) line.label = by_host ? key_of(*end) : end->label();
            line.faults += pair.state == MeshPair::State::ok ? 0U : 1U;
        }
    }

    std::vector<MatrixLine*> kept;
    for (auto& [key, line] : lines) kept.push_back(&line);
    std::ranges::stable_sort(kept, std::greater(), &MatrixLine::faults);
    kept.resize(std::min(kept.size(), most));
    for (MatrixLine* line : kept) line->index = 0;

    MeshMatrix matrix{{}, {kept.size(), std::vector<const MeshPair*>(kept.size())}, lines.size() - kept.size()};
    for (auto& [key, line] : lines) {
        if (!line.index) continue;
        line.index = matrix.labels.size();
        matrix.labels.push_back(line.label);
    }

    for (const MeshPair& pair : pairs) {
        const auto row = lines.at(key_of(pair.from)).index;
        const auto column = lines.at(key_of(pair.to)).index;
        if (!row || !column) continue;

        const MeshPair*& worst = matrix.cells[*row][*column];
        if (worst == nullptr || badness_of(pair) > badness_of(*worst)) worst = &pair;
    }
    return matrix;
}

std::string sign_of(const MeshPair* pair) {
    using enum MeshPair::State;
    if (pair == nullptr) return "";

    switch (pair->state) {
        case untested: return "?";
        case ok: return ".";
        case late: return "L";
        case slow: return "S";
        case lossy: return percent_lost(*pair) == 0 ? "<" : std::to_string(percent_lost(*pair));
        default: return "X";
    }
}

}  // namespace diag
