#include "analysis/anonymize/words.hpp"

#include <fmt/format.h>

#include <fnmatch.h>
#include <algorithm>

#include "core/text.hpp"
#include "model/driver_counters.hpp"

namespace diag {
namespace {

struct WordRule {
    Text kind;
    std::string_view word;    // of the stand-in
    std::string_view kept{};  // the shapes that tell nothing about a site
};

// Text of a kind that has no row is dropped.
constexpr auto rules = std::to_array<WordRule>({
    {Text::neighbour, "neighbour"},
    {Text::device, "dev",
     "@(mlx4_|mlx5_|mlx5_bond_|hfi1_|bnxt_re|irdma|ionic_|erdma_|efa_|hns_|rxe|siw|ibsim|smi)# "
     "@(ib|roce|iw)?(P#)?(p#)s#?(f#)"},
    {Text::netdev, "net", "@(eth|eno|ib|bond)#?(.#) @(en|ib)?(P#)?(p#)s#?(f#)?(np#)?(v#)?(.#)"},
    {Text::serial, "SN"},
    {Text::file, "plan"},
    {Text::rack, "rack"},
    {Text::height, "height"},
    {Text::port_label, "port"},
    {Text::cable_id, "cable"},
    {Text::plan_problem, "unclear row "},
    {Text::pci_address, "pci", "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]?([0-9a-f]):[0-9a-f][0-9a-f]:[01][0-9a-f]?(.[0-7])"},
    {Text::model, "model", "MT# 0x[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"},
    {Text::board_id, "board", "@(MT_|NVD|DEL|HPE|HP_|LNV|IBM|MSF|ORC|SM_)#"},
    {Text::firmware, "firmware", "#.#?(.#)"},
    {Text::vendor, "vendor", "Mellanox NVIDIA Amphenol Molex FINISAR?CORP. INNOLIGHT Eoptolink"},
    {Text::part, "part",
     "M[CFM][A-Z][0-9][0-9A-Z][0-9][0-9]-[A-Z]+([0-9])?([A-Z]?([A-Z])*([0-9])) "
     "MM[AS][0-9][A-Z][0-9][0-9]-[A-Z][A-Z]*([0-9])"},
    {Text::counter, "counter"},
    {Text::keyword, "word",
     "PIX PXB PHB NODE SYS umad# fw fw_fatal tx rx vnic mdd pci None Auto Off RS BaseR LLRS rdma_cm "
     "NCCL_IB_GID_INDEX UCX_IB_GID_INDEX NCCL_IB_TC NCCL_IB_FIFO_TC UCX_IB_TRAFFIC_CLASS "
     "the[[:blank:]]driver's[[:blank:]]traffic_class"},
});

}  // namespace

void WordStandIns::number_in_order(Text kind, std::vector<std::string> texts) {
    std::ranges::sort(texts, natural_less);
    for (const std::string& text : texts) replace(kind, text);
}

std::string WordStandIns::replace(Text kind, const std::string& text) {
    const auto* rule = std::ranges::find(rules, kind, &WordRule::kind);
    if (text.empty() || rule == rules.end()) return "";

    const bool is_known = kind == Text::counter
                              ? find_driver_counter(text) != nullptr && has_shape(text, "!(eth_*_prio[!0-7])")
                              : has_shape(text, rule->kept);
    return is_known ? text : numbered(rule->word, text);
}

std::string WordStandIns::numbered(std::string_view word, std::string_view text) {
    auto& numbers = numbers_[std::string(word)];
    return fmt::format("{}{}", word, numbers.try_emplace(lower_case(text), numbers.size() + 1).first->second);
}

bool has_shape(const std::string& text, std::string_view shapes) {
    constexpr std::size_t longest = 64;  // an extended pattern takes long over long text
    if (text.size() > longest || text.find('\0') != std::string::npos) return false;

    return std::ranges::any_of(words_in(shapes), [&](std::string_view shape) {
        std::string pattern;
        for (const char c : shape) pattern += c == '#' ? "+([0-9])" : std::string(1, c);
        return fnmatch(pattern.c_str(), text.c_str(), FNM_EXTMATCH) == 0;
    });
}

}  // namespace diag
