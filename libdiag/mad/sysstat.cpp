#include "mad/sysstat.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag::sysstat {
namespace {

constexpr std::string_view model_mark = ": model ";
constexpr std::string_view mhz_mark = " MHZ ";
constexpr std::string_view not_reported = "unknown";

constexpr Field rmpp_active{215, 1};
constexpr std::uint16_t unsupported_method = 0x08;
constexpr std::uint16_t unsupported_attribute = 0x0C;

std::optional<std::string_view> text_for(std::uint64_t attribute, const Answers& answers) {
    if (attribute == ping.id) return "";
    if (attribute == host_info.id) return answers.host_info;
    if (attribute == cpu_info.id) return answers.cpu_info;
    return std::nullopt;
}

std::vector<std::uint8_t> answer_to(Bytes request, const Answers& answers) {
    const bool is_get = get_as<Method>(request, mad_field::method) == Method::get;
    const auto known = is_get ? text_for(get(request, mad_field::attribute), answers) : std::nullopt;
    const std::string_view text = known.value_or("").substr(0, longest_text);
    const std::size_t start = payload_offset(mad_class);

    std::vector<std::uint8_t> mad(std::max(mad_size, start + text.size() + 1));
    copy_from(request, 0, std::span(mad).first(mad_header_size));
    put(mad, mad_field::is_response, 1);
    put(mad, mad_field::method, static_cast<unsigned>(Method::get));
    put(mad, mad_field::status, 0);
    if (!known) put(mad, mad_field::status, is_get ? unsupported_attribute : unsupported_method);
    put(mad, rmpp_active, mad.size() > mad_size ? 1 : 0);  // the kernel fills in the rest of that header
    put(mad, mad_field::oui, get(request, mad_field::oui));
    std::ranges::copy(text, std::span(mad).subspan(start).begin());
    return mad;
}

}  // namespace

Task<Result<std::string>> ask(Engine& engine, Address to, Attribute attribute, std::uint32_t oui) {
    const Request request{.to = to, .mad_class = mad_class, .attribute = attribute, .oui = oui, .single = true};
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    const Bytes payload = reply->payload();
    co_return std::string(payload.begin(), std::ranges::find(payload, 0));
}

std::string encode_processors(const std::vector<Processor>& processors) {
    const auto shown = [](std::string_view value) { return value.empty() ? not_reported : value; };
    std::string text;
    for (std::size_t number = 0; number < processors.size(); ++number) {
        // The stock server has two spaces before each value.
        const std::string line = fmt::format("cpu {}{} {}{} {}\n", number, model_mark, shown(processors[number].model),
                                             mhz_mark, shown(processors[number].mhz));
        if (text.size() + line.size() > longest_text) break;
        text += line;
    }
    return text;
}

std::vector<Processor> decode_processors(std::string_view text) {
    const auto value_of = [](std::string_view part) {
        part = trim(part);
        return std::string(part == not_reported || part == "(null)" ? "" : part);  // the stock server's word for it
    };
    std::vector<Processor> processors;
    for (std::string_view line : split(text, '\n')) {
        const std::size_t model = line.find(model_mark);
        if (!line.starts_with("cpu ") || model == std::string_view::npos) continue;
        line.remove_prefix(model + model_mark.size());
        if (const std::size_t mhz = line.rfind(mhz_mark); mhz != std::string_view::npos)
            processors.push_back({value_of(line.substr(0, mhz)), value_of(line.substr(mhz + mhz_mark.size()))});
    }
    return processors;
}

Result<void> answer(Transport& transport, const Answers& answers, Instant until, const Log& log) {
    const auto arrival = transport.receive(until);
    if (!arrival) return arrival.error();
    if (!*arrival || (*arrival)->timed_out) return {};
    const Bytes request = (*arrival)->mad;
    if (get(request, mad_field::is_response) != 0 || get_as<MadClass>(request, mad_field::mad_class) != mad_class)
        return {};
    // No answer is awaited, but RMPP repeats an unacknowledged segment that many times.
    constexpr unsigned segment_retries = 3;
    const Address client = (*arrival)->from;
    const auto sent = transport.send(client, answer_to(request, answers), milliseconds(0), segment_retries);
    if (!sent) log.notice(sent.error().in("answering " + to_string(client)).message);
    return {};
}

}  // namespace diag::sysstat
